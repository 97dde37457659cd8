"""Any input becomes a Table."""

from nodewise.tables.document import Document, open_document, opening_memory, table_from
from nodewise.tables.table import Groups, Table

__all__ = ["Document", "Groups", "Table", "open_document", "opening_memory", "table_from"]
