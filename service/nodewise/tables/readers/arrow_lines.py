"""Long text files through pyarrow's parser, which uses every core and leaves the GIL alone."""

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from nodewise.schemas.reading import Separator
from nodewise.tables.readers.arrow_columns import fill_column
from nodewise.tables.readers.dialect import CHARACTERS
from nodewise.tables.rows import RowCollector

_CHUNK = 1 << 20


class ArrowLines:
    def __init__(self, collector: RowCollector, separator: Separator) -> None:
        self._collector = collector
        layout, missing = collector.layout, collector.notation.missing
        names = [str(column) for column in range(layout.width)]
        self._words = set(layout.text_columns)
        self._options = (
            csv.ReadOptions(column_names=names, block_size=_CHUNK),
            csv.ParseOptions(delimiter=CHARACTERS[separator], ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types={name: pa.string() if int(name) in self._words else pa.float64() for name in names},
                null_values=[case(text) for text in missing for case in (str.lower, str.upper, str.title)],
                decimal_point="," if collector.notation.decimal == "comma" else ".",
            ),
        )

    def add(self, block: memoryview, first_line: int, lines: int) -> bool:
        """Take the block if each line is a row with numbers, and text only where it is expected."""
        try:
            table = csv.read_csv(pa.BufferReader(block), *self._options)
        except pa.ArrowInvalid:
            return False
        if table.num_rows != lines or self._has_row_without_numbers(table):
            return False
        collector = self._collector
        for batch in table.to_batches():
            rows = collector.claim(np.arange(first_line, first_line + batch.num_rows))
            first_line += batch.num_rows
            for column, cells in enumerate(batch.columns):
                fill_column(collector.grid, rows.start, column, cells, collector.notation)
        return True

    def _has_row_without_numbers(self, table: pa.Table) -> bool:
        numeric = [cells for column, cells in enumerate(table.columns) if column not in self._words]
        if not all(cells.null_count for cells in numeric):
            return False
        return not numeric or compute.coalesce(*numeric).null_count > 0
