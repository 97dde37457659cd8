"""JSON rows, as arrays or as objects, parsed a block at a time."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np
import orjson
import simdjson

from nodewise.errors import MOST_FAULTS, Fault, InputError, error_at, pointer_token
from nodewise.findings import counted
from nodewise.limits import Limits
from nodewise.schemas.reading import TableOptions
from nodewise.tables import sizes
from nodewise.tables.grid import Grid
from nodewise.tables.readers.json_cells import Constant, put, refuse_mixed_columns
from nodewise.tables.readers.json_outline import Member
from nodewise.tables.readers.plain_numbers import parse_rows
from nodewise.tables.sizes import Bytes

_SPACE = re.compile(rb"\s*")
_ORIGINS: dict[str, Literal["file", "rows", "matrix"]] = {"": "file", "data": "rows", "correlation": "matrix"}
# Objects may leave out what is missing, but a table of mostly absent keys would outgrow any forecast.
_CELLS_A_KEY = 3
_SPARE_CELLS = 100_000


def syntax_error(body: Bytes, at: int, reason: str) -> InputError:
    line, column = sizes.count_byte(body, b"\n", 0, at) + 1, at - body.rfind(b"\n", 0, at)
    message = f"The JSON is not valid at line {line}, character {column}: {reason[:100]}."
    return InputError(message, [Fault(message, line=line)])


@dataclass
class JsonRows:
    body: Bytes
    member: Member
    key: str
    """Empty for a bare array."""
    names: list[str] | None
    limits: Limits

    def __post_init__(self) -> None:
        first = self._skip_space(self.member.start + 1)
        self._objects = self.body[first] == ord("{")
        self._root = f"/{self.key}" if self.key else ""
        self._cells = self.member.commas + 1
        if self._objects:
            self._cells = _CELLS_A_KEY * self._cells + min(_SPARE_CELLS, self._cells**2)
        else:
            sizes.check_cells(self._cells, self.limits)

    @property
    def memory(self) -> int:
        size = self.member.stop - self.member.start
        return sizes.grid_memory(self._cells, self.member.rows, size) + size

    def read(self, options: TableOptions) -> Grid:
        missing = frozenset(options.missing_values or ())
        return self._read_objects(missing) if self._objects else self._read_arrays(missing)

    def _read_arrays(self, missing: frozenset[str]) -> Grid:
        grid, parser, count = self._grid(0, 0, self.names), simdjson.Parser(), 0
        for start, block in self._blocks():
            if not count:
                grid = self._grid(self.member.rows, self._width(start, block), self.names)
            width = grid.values.shape[1]
            values = None if self.member.nested else parse_rows(block, width, parser)
            if values is not None and count + len(values) <= len(grid.values):
                grid.values[count : count + len(values)] = values
                count += len(values)
                continue
            rows = self._parse(start, block)
            self._check_rows(rows, count, list, width)
            if count + len(rows) <= len(grid.values):
                put(grid, count, list(chain.from_iterable(rows)), len(rows), missing)
            count += len(rows)
        if self.names is not None and count and len(self.names) != grid.values.shape[1]:
            cells = counted(grid.values.shape[1], "cell")
            raise error_at("/names", f"There are {counted(len(self.names), 'name')}, but each row has {cells}.")
        grid.pointer = lambda row, column: f"{self._root}/{row}/{column}"
        return grid

    def _width(self, start: int, block: bytes) -> int:
        first = block[1 : block.find(b"]") + 1]
        if first.lstrip().startswith(b"[") and b'"' not in first and not self.member.nested:
            return first.count(b",") + 1
        rows = self._parse(start, block)[:1]
        self._check_rows(rows, 0, list)
        return len(rows[0]) if rows else 0

    def _read_objects(self, missing: frozenset[str]) -> Grid:
        if self.names is not None:
            raise error_at("/names", "Rows that are objects bring their own names: leave names out.")
        keys: dict[str, None] = {}
        grid, count = self._grid(self.member.rows, 0, None), 0
        for start, block in self._blocks():
            rows = self._parse(start, block)
            self._check_rows(rows, count, dict)
            orders = dict.fromkeys(map(tuple, rows))
            keys |= dict.fromkeys(chain.from_iterable(orders))
            if len(keys) > grid.values.shape[1]:
                grid = self._widened(grid, len(keys))
            if list(orders) == [tuple(keys)]:
                cells = list(chain.from_iterable(map(dict.values, rows)))
            else:
                cells = [cell for row in rows for cell in map(row.get, keys)]
            put(grid, count, cells, len(rows), missing, text_columns=True)
            count += len(rows)
        refuse_mixed_columns(grid)
        grid.header = names = list(keys)
        grid.pointer = lambda row, column: f"{self._root}/{row}/{pointer_token(names[column])}"
        return grid

    def _widened(self, grid: Grid, width: int) -> Grid:
        height, known = grid.values.shape
        sizes.check_size(height, width, self.limits)
        if height * width > self._cells:
            raise error_at(self._root, "The rows share few of their keys. Give each the same keys, with null.")
        grid.values = np.pad(grid.values, ((0, 0), (0, width - known)), constant_values=np.nan)
        grid.codes = None if grid.codes is None else np.pad(grid.codes, ((0, 0), (0, width - known)))
        return grid

    def _grid(self, height: int, width: int, names: list[str] | None) -> Grid:
        # Rows that cannot all be as long as the first are refused before they are stored.
        height = min(height, self._cells // max(width, 1))
        sizes.check_size(height, width, self.limits)
        return Grid(np.empty((height, width)), names, {"format": "json"}, _ORIGINS[self.key])

    def _blocks(self) -> Iterator[tuple[int, bytes]]:
        """Runs of rows as arrays of their own, and where each starts in the body."""
        start, view = self.member.start + 1, memoryview(self.body)
        for stop in (*self.member.cuts[:-1], self.member.stop - 1):
            sizes.check_row_length(stop - start)
            yield start, b"".join((b"[", view[start:stop], b"]"))
            start = self._skip_space(stop) + 1
            if start < self.member.stop and self.body[start - 1] != ord(","):
                raise syntax_error(self.body, start - 1, "a comma is missing between rows")

    def _skip_space(self, at: int) -> int:
        return _SPACE.match(self.body, at).end()  # type: ignore[union-attr]

    def _parse(self, start: int, block: bytes) -> list[Any]:
        if len(block) > 2 * sizes.BLOCK:
            sizes.check_size(1, block.count(b",", 2 * sizes.BLOCK) + block.count(b"[", 2 * sizes.BLOCK), self.limits)
        try:
            return orjson.loads(block)
        except orjson.JSONDecodeError as error:
            # The standard parser takes NaN and 1e999, so that the error can name their cells.
            try:
                return json.loads(block.decode(), parse_constant=Constant, parse_int=float)
            except (ValueError, RecursionError):
                at = start - 1 + len(error.doc[: error.pos].encode())
                raise syntax_error(self.body, at, error.msg) from error

    def _check_rows(self, rows: list[Any], first: int, kind: type, width: int | None = None) -> None:
        if set(map(type, rows)) <= {kind} and (width is None or set(map(len, rows)) <= {width}):
            return
        faults = []
        for at, row in enumerate(rows, first):
            pointer = f"{self._root}/{at}"
            if not isinstance(row, kind):
                shape = "an array of numbers" if kind is list else "an object, as the first row is"
                faults.append(Fault(f"The row {pointer} must be {shape}.", pointer))
            elif width is not None and len(rows[at - first]) != width:
                cells = counted(len(rows[at - first]), "cell")
                faults.append(Fault(f"The row {pointer} has {cells}, but the first has {width:,}.", pointer))
            if len(faults) == MOST_FAULTS:
                break
        raise InputError(faults[0].detail, faults)
