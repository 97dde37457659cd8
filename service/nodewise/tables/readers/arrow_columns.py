"""Arrow's columns into a grid. Buffers are read directly, since pyarrow's `to_numpy` imports pandas."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nodewise.arrays import Floats, Mask
from nodewise.errors import LimitError
from nodewise.schemas.reading import Reading
from nodewise.tables.cells import Notation, read_cells
from nodewise.tables.grid import Codes, Grid, Texts

# Whatever `read_cell` could take for a number matches, and most labels and dates do not.
_MAYBE_A_NUMBER = r"[^a-z0-9]*([0-9][^a-z:/-]*([ed]?[-+]?[0-9]+)?[^a-z0-9]*|inf|infinity)?"
_FEWEST_FOR_A_FILTER = 200
_CELLS_AT_A_TIME = 1 << 16
_MOST_CHUNKS = 500_000

ERRORS = (pa.ArrowException, OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError)
"""What reading a damaged Arrow or Parquet file raises."""


def check_chunks(count: int) -> None:
    """Each piece of a column costs time and memory, however short it is."""
    if count > _MOST_CHUNKS:
        raise LimitError(f"The columns come in over {_MOST_CHUNKS:,} pieces, which is the limit. Write larger batches.")


def text_bytes(cells: pa.Array) -> int:
    """The bytes that string views stand for, which may be many more than they hold."""
    cells = cells.dictionary if pa.types.is_dictionary(cells.type) else cells
    if cells.type != pa.string_view() or not len(cells):
        return 0
    views = np.frombuffer(cells.buffers()[1], dtype=np.uint32, count=4 * len(cells), offset=16 * cells.offset)
    return int(views[::4][_valid(cells)].sum(dtype=np.int64))


def grid_of_batches(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], height: int, notation: Notation, reading: Reading
) -> Grid:
    grid = Grid(np.empty((height, len(schema)), order="F"), list(schema.names), reading)
    start = 0
    for batch in batches:
        if start + batch.num_rows > height:
            raise ValueError("more rows than declared")
        for column, cells in enumerate(batch.columns):
            fill_column(grid, start, column, cells, notation)
        start += batch.num_rows
    return grid.first_rows(start)


def fill_column(grid: Grid, start: int, column: int, cells: pa.Array, notation: Notation) -> None:
    rows = slice(start, start + len(cells))
    grid.values[rows, column], codes = _read(cells, grid.texts, notation)
    if codes is not None:
        grid.writable_codes()[rows, column] = codes


def _read(cells: pa.Array, texts: Texts, notation: Notation) -> tuple[Floats, Codes | None]:
    kind = cells.type
    if cells.null_count == len(cells):
        return np.full(len(cells), np.nan), None
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        values = _view(cells if kind == pa.float64() else cells.cast(pa.float64(), safe=False), np.float64)
        return (np.where(_valid(cells), values, np.nan) if cells.null_count else values), None
    if pa.types.is_dictionary(kind):
        values, codes = _read(cells.dictionary, texts, notation)
        valid = _valid(cells.indices)
        entries = np.where(valid, _view(cells.indices.cast(pa.int64()), np.int64), 0)
        return np.where(valid, values[entries], np.nan), None if codes is None else codes[entries] * valid
    if kind in (pa.string(), pa.large_string(), pa.string_view(), pa.bool_()):
        return _read_strings(cells.cast(pa.large_string()), texts, notation)
    # Dates are worth showing as row labels; lists and the like are only set aside.
    shown = pa.types.is_date(kind) or pa.types.is_timestamp(kind)
    codes = texts.adopt(len(cells), lambda row: _shown(cells, row) if shown else "...")
    return np.full(len(cells), np.nan), codes


def _shown(cells: pa.Array, row: int) -> str:
    try:
        return cells.slice(row, 1).cast(pa.string())[0].as_py() or ""
    except pa.ArrowException:
        return "..."


def _read_strings(cells: pa.Array, texts: Texts, notation: Notation) -> tuple[Floats, Codes]:
    """Only the cells that might be numbers or missing become Python strings."""
    values, valid = np.full(len(cells), np.nan), _valid(cells)
    codes = texts.adopt(len(cells), lambda row: cells[row].as_py().strip()) * valid
    candidates, doubtful = cells, np.arange(len(cells))
    if len(cells) >= _FEWEST_FOR_A_FILTER:
        matches = pc.match_substring_regex(cells, _doubtful_pattern(notation))
        candidates, doubtful = cells.filter(matches), np.flatnonzero(valid & _bits(matches, 1))
    for at in range(0, len(doubtful), _CELLS_AT_A_TIME):
        rows = doubtful[at : at + _CELLS_AT_A_TIME]
        found, words = read_cells(candidates.slice(at, len(rows)).to_pylist(), notation)
        missing = np.isnan(found)
        missing[list(words)] = False
        values[rows], codes[rows[missing]] = found, 0
    return values, codes


@lru_cache(maxsize=8)
def _doubtful_pattern(notation: Notation) -> str:
    spellings = "|".join(re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", text) for text in notation.missing)
    return rf"(?i)^({_MAYBE_A_NUMBER}|[^!-~]*({spellings})[^!-~]*)$"


def _view(cells: pa.Array, dtype: Any) -> Any:
    return np.frombuffer(cells.buffers()[1], dtype=dtype, count=len(cells), offset=8 * cells.offset)


def _valid(cells: pa.Array) -> Mask:
    return _bits(cells, 0) if cells.null_count else np.ones(len(cells), dtype=bool)


def _bits(cells: pa.Array, buffer: int) -> Mask:
    packed = np.frombuffer(cells.buffers()[buffer], dtype=np.uint8)[cells.offset // 8 :]
    skip = cells.offset % 8
    return np.unpackbits(packed, count=skip + len(cells), bitorder="little")[skip:].view(bool)
