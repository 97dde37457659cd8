"""Rows of nothing but numbers, through simdjson: the quickest parser for small and for wide tables."""

import numpy as np
import simdjson

from nodewise.arrays import Floats
from nodewise.schemas.reading import Separator
from nodewise.tables.readers.dialect import CHARACTERS
from nodewise.tables.rows import RowCollector


def parse_rows(rows: bytes, width: int, parser: simdjson.Parser) -> Floats | None:
    """A JSON array of flat arrays as a matrix, or None unless each holds `width` finite numbers."""
    try:
        document = parser.parse(rows)
        if not isinstance(document, simdjson.Array) or set(map(len, document)) != {width}:  # type: ignore[arg-type]
            return None
        return np.frombuffer(document.as_buffer(of_type="d"), dtype=np.float64).reshape(-1, width)
    except (ValueError, TypeError, RuntimeError):
        return None


class PlainLines:
    """Lines of delimited numbers, perhaps after labels, are a few substitutions away from JSON."""

    def __init__(self, collector: RowCollector, separator: Separator) -> None:
        self._collector, self._parser = collector, simdjson.Parser()
        self._mark = CHARACTERS[separator].encode()
        wordy = {*collector.layout.text_columns, *collector.spelled}
        self._labels = max(wordy, default=-1) + 1
        comma = collector.notation.decimal == "comma"
        swaps = {b",": b"." if comma else b"x", b".": b"x" if comma else b".", self._mark: b","}
        changes = {old: new for old, new in swaps.items() if old != new}
        self._table = bytes.maketrans(b"".join(changes), b"".join(changes.values())) if changes else None

    def add(self, block: bytes, first_line: int) -> bool:
        """Take the block's lines if all are plain."""
        collector, labels = self._collector, self._labels
        cells: list[str] | None = []
        if labels:
            cells, block = self._split_labels(block)
        if cells is None or b"[" in block or b"]" in block:
            return False
        block = block if self._table is None else block.translate(self._table)
        rows = b"[[%b]]" % block.replace(b"\n", b"],[")
        values = parse_rows(rows, collector.layout.width - labels, self._parser)
        if values is None:
            return False
        place = collector.claim(np.arange(first_line, first_line + len(values)))
        collector.grid.values[place, labels:] = values
        if labels:
            collector.grid.put(place, slice(labels), cells, collector.notation)
            for column in collector.spelled:
                collector.grid.keep_spelling(place, column, cells[column::labels])
        return True

    def _split_labels(self, block: bytes) -> tuple[list[str] | None, bytes]:
        labels = self._labels
        rows = [line.split(self._mark, labels) for line in block.split(b"\n")]
        if labels >= self._collector.layout.width or set(map(len, rows)) != {labels + 1}:
            return None, block
        cells = [cell[1:-1] if cell[:1] == b'"' == cell[1:][-1:] else cell for row in rows for cell in row[:-1]]
        joined = b"\n".join(cells)
        if b'"' in joined or b"#" in joined or (self._mark == b" " and not all(cells)):
            return None, block
        return joined.decode().split("\n"), b"\n".join([row[-1] for row in rows])
