"""Errors that name the cells which cannot be used."""

from collections.abc import Sequence

import numpy as np

from nodewise.errors import MOST_FAULTS, Fault, InputError
from nodewise.findings import counted, quoted
from nodewise.tables.cells import Notation, mark_hint, read_cell
from nodewise.tables.grid import Grid
from nodewise.tables.roles import Census


def check_readable(grid: Grid, census: Census, columns: Sequence[int], names: Sequence[str]) -> None:
    """Refuse text and infinities in the columns that are to be nodes."""
    wrong = census.texts + census.unreadable
    if census.all_numbers or not wrong[list(columns)].any():
        return
    cells: list[tuple[int, int]] = []
    for column in [column for column in columns if wrong[column]][:100]:
        bad = grid.is_text(slice(None), column) | np.isinf(grid.values[:, column])
        cells += [(row, column) for row in np.flatnonzero(bad)[:MOST_FAULTS].tolist()]
    first = sorted(cells)[:MOST_FAULTS]
    faults = [grid.fault(row, column, names[column], _problem(grid, row, column)) for row, column in first]
    others = int(wrong[list(columns)].sum()) - 1
    more = f" {counted(others, 'more cell')} cannot be read either." if others else ""
    raise InputError(f"{faults[0].detail}{more} {_advice(grid)}", faults)


def check_complete(grid: Grid, absent: Sequence[Sequence[int]], names: Sequence[str]) -> None:
    """Refuse the rows and columns at which a matrix has no entry."""
    faults: list[Fault] = [
        grid.fault(row, column, names[column], "the entry is missing.") for row, column in absent[:MOST_FAULTS]
    ]
    if faults:
        raise InputError(f"{faults[0].detail} A matrix needs every entry, or one whole triangle.", faults)


def _problem(grid: Grid, row: int, column: int) -> str:
    text = grid.text(row, column)
    if grid.pointer is not None:
        return f"{quoted(text)} is not a finite JSON number."
    readings = [read_cell(text, Notation(mark)) for mark in ("point", "comma")]
    finite = [value for value in readings if value is not None and np.isfinite(value)]
    if len(finite) == 2:
        return f"{mark_hint(text)}."
    if finite:
        return f"{quoted(text)} has another decimal mark than expected (see the option decimal)."
    return f"{quoted(text)} is not a {'finite ' if np.isinf(grid.values[row, column]) else ''}number."


def _advice(grid: Grid) -> str:
    if grid.pointer is not None:
        return "Write numbers without quotes, and null for a missing value."
    return "Correct the cell, list its text in missing_values, or leave the column out with exclude."
