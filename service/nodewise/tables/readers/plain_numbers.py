"""Rows of nothing but numbers, through simdjson: the quickest parser for small and for wide tables."""

import io

import numpy as np
import simdjson

from nodewise.arrays import Floats
from nodewise.schemas.reading import Separator
from nodewise.tables.readers.dialect import CHARACTERS
from nodewise.tables.rows import RowCollector
from nodewise.tables.sizes import BLOCK, count_byte

# JSON has no NaN, so a number that no data holds stands for a missing cell. Its spaces keep 1NA an error.
_STAND_IN = b" -1.0987654321012345e-290 "
_AROUND_AN_EMPTY_CELL = ((b",", b","), (b",", b","), (b"[", b","), (b",", b"\r"), (b",", b"\n"), (b",", b"]"))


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

    def add(self, block: bytes, first_line: int) -> int:
        """Take the block if all its lines are plain, and give their number; or else 0."""
        collector, labels = self._collector, self._labels
        if len(block) > 2 * BLOCK and count_byte(block, self._mark, block.rfind(b"\n") + 1) >= collector.layout.width:
            return 0
        lines = io.BytesIO(block).readlines()
        cells, lines = self._split_labels(lines) if labels else ([], lines)
        if cells is None or not lines or b"[" in block or b"]" in block:
            return 0
        values = self._numbers(lines, collector.layout.width - labels)
        if values is None:
            return 0
        place = collector.claim(np.arange(first_line, first_line + len(values)))
        collector.grid.values[place, labels:] = values
        if labels:
            collector.grid.put(place, slice(labels), cells, collector.notation)
            for column in collector.spelled:
                collector.grid.keep_spelling(place, column, cells[column::labels])
        return len(values) + block.endswith(b"\n")

    def _numbers(self, lines: list[bytes], width: int) -> Floats | None:
        if self._table is not None:
            lines = [line.translate(self._table) for line in lines]
        rows = b"[[%b]]" % b"],[".join(lines)
        if b"N" not in rows and (values := parse_rows(rows, width, self._parser)) is not None:
            return values
        rows = rows.replace(b"NA", _STAND_IN)
        values = parse_rows(rows, width, self._parser)
        if values is None and self._mark != b" ":
            for before, after in _AROUND_AN_EMPTY_CELL:
                rows = rows.replace(before + after, before + _STAND_IN + after)
            values = parse_rows(rows, width, self._parser)
        if values is None or (missing := values == float(_STAND_IN)).all(axis=1).any():
            return None
        return np.where(missing, np.nan, values)

    def _split_labels(self, lines: list[bytes]) -> tuple[list[str] | None, list[bytes]]:
        labels = self._labels
        rows = [line.split(self._mark, labels) for line in lines]
        if labels >= self._collector.layout.width or set(map(len, rows)) != {labels + 1}:
            return None, lines
        cells = [cell[1:-1] if cell[:1] == b'"' == cell[1:][-1:] else cell for row in rows for cell in row[:-1]]
        joined = b"\n".join(cells)
        if b'"' in joined or b"#" in joined or (self._mark == b" " and not all(cells)):
            return None, lines
        return joined.decode().split("\n"), [row[-1] for row in rows]
