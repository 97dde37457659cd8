"""Parsed JSON values into a grid. Only numbers are numbers here, and only null is missing."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from nodewise.tables.cells import UNREADABLE
from nodewise.tables.grid import Grid

_NUMBERS = {float, int, type(None)}


@dataclass(frozen=True)
class Constant:
    """NaN or Infinity, which JSON does not have."""

    text: str


def put(
    grid: Grid, start: int, cells: list[Any], height: int, missing: frozenset[str], text_columns: bool = False
) -> None:
    """Whatever is no number is unreadable, except strings where there may be columns of text."""
    rows, width = slice(start, start + height), grid.values.shape[1]
    odd = {}
    if not set(map(type, cells)) <= _NUMBERS:
        odd = {at: cell for at, cell in enumerate(cells) if type(cell) not in _NUMBERS}
        for at, cell in odd.items():
            is_text = type(cell) is str and (text_columns or cell in missing)
            cells[at] = None if is_text else UNREADABLE
        odd = {at: cell for at, cell in odd.items() if type(cell) is not str or cell not in missing}
    grid.values[rows] = np.array(cells, dtype=np.float64).reshape(height, width)
    if odd:
        down, across = np.divmod(np.array(list(odd)), width)
        grid.writable_codes()[start + down, across] = grid.texts.add([_shown(cell) for cell in odd.values()])


def _shown(cell: Any) -> str:
    if isinstance(cell, list | dict):
        return "[...]" if isinstance(cell, list) else "{...}"
    return cell.text if isinstance(cell, Constant) else cell if isinstance(cell, str) else json.dumps(cell)


def refuse_mixed_columns(grid: Grid) -> None:
    """Only a column without any number is one of text."""
    if grid.codes is not None:
        numeric = np.isfinite(grid.values).any(axis=0)
        grid.values[(grid.codes > 0) & numeric] = UNREADABLE
