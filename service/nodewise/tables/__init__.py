"""Any input becomes a Table: a reader turns it into a Grid of cells, from which the nodes are selected."""

from nodewise.tables.document import Document, open_document, opening_memory, table_from
from nodewise.tables.table import Groups, Table

__all__ = ["Document", "Groups", "Table", "open_document", "opening_memory", "table_from"]
