"""Inputs that are a correlation or covariance matrix rather than observations."""

import re
from collections.abc import Sequence

import numpy as np

from nodewise.arrays import Floats
from nodewise.errors import MOST_FAULTS, InputError
from nodewise.findings import counted, quoted
from nodewise.schemas.reading import TableOptions
from nodewise.tables.columns import Columns, assemble, choose, take
from nodewise.tables.faults import check_complete, check_readable
from nodewise.tables.names import Names
from nodewise.tables.table import Table

ASK_FOR_SAMPLES = (
    "This looks like a correlation or covariance matrix, not like observations. "
    "Set n_samples to the number of observations behind it."
)

_CORNER = 40


def matrix_columns(columns: Columns) -> list[int]:
    """In a matrix, names such as `id` mean nothing, and a triangle's last column may be empty."""
    text = ("row labels", "text or dates", "padding")
    return [
        column
        for column in range(len(columns.names.unique))
        if columns.aside.get(column) not in text and (column or columns.aside.get(0) != "ids" or _is_square(columns))
    ]


def _is_square(columns: Columns) -> bool:
    return len(columns.grid.values) == len(columns.names.unique)


def matrix_table(columns: Columns, options: TableOptions) -> Table:
    grid, numeric = columns.grid, matrix_columns(columns)
    check_readable(grid, columns.census, numeric, columns.names.unique)
    _check_square(len(grid.values), len(numeric))
    labels = None if columns.row_labels is None or columns.label in numeric else list(columns.row_labels)
    header = None if grid.header is None else [grid.header[column] for column in numeric]
    if labels is not None and header is not None:
        _check_labels(labels, header)
    numbered = header is None or (all(map(str.isdigit, header)) and not all(map(str.isdigit, labels or "0")))
    names = Names.of(labels if numbered else header, len(numeric))
    left_out = names.positions(options.exclude, "exclude") if options.exclude else []
    chosen = choose(list(range(len(numeric))), names, options, left_out)
    if len(chosen) < 2:
        raise InputError(f"A network needs at least 2 variables, and the matrix has {len(chosen)}.")
    values = _completed(take(grid.values, numeric))
    if chosen != list(range(len(numeric))):
        values = values[np.ix_(chosen, chosen)]
    absent = [divmod(at, len(chosen)) for at in np.flatnonzero(np.isnan(values))[:MOST_FAULTS].tolist()]
    check_complete(grid, [(chosen[row], numeric[chosen[column]]) for row, column in absent], columns.names.unique)
    return assemble(grid, names, chosen, values, [], n_samples=options.n_samples, complete=True)


def looks_like_matrix(values: Floats, columns: Sequence[int]) -> bool:
    """Square, with a diagonal that bounds the rest, and symmetric or triangular. A corner is proof enough."""
    if len(values) != len(columns) or len(columns) < 2:
        return False
    corner = _completed(values[:_CORNER, list(columns[:_CORNER])])
    variances = np.diag(corner)
    if not np.isfinite(corner).all() or (variances < 0).any() or not variances.any():
        return False
    with np.errstate(all="ignore"):
        bound = np.outer(np.sqrt(variances), np.sqrt(variances))
        return bool((np.abs(corner - corner.T) <= 0.011 * bound).all() and (np.abs(corner) <= 1.01 * bound).all())


def _completed(matrix: Floats) -> Floats:
    """A triangle mirrored, and an empty diagonal of correlations filled with ones, as papers print them."""
    absent = np.isnan(matrix)
    if not absent.any():
        return matrix
    below = np.tri(len(matrix), k=-1, dtype=bool)
    if absent[below].all() or absent.T[below].all():
        matrix = np.where(absent, matrix.T, matrix)
    if absent.diagonal().all() and not (np.abs(matrix) > 1).any():
        matrix = matrix.copy()
        np.fill_diagonal(matrix, 1.0)
    return matrix


def _check_square(rows: int, columns: int) -> None:
    if rows != columns:
        raise InputError(
            f"With n_samples the input must be a square correlation or covariance matrix, but it has "
            f"{counted(rows, 'row')} and {counted(columns, 'column')} of numbers. For observations, leave "
            "n_samples out."
        )


def _check_labels(labels: Sequence[str], names: Sequence[str]) -> None:
    """The rows must be the columns, in the same order. Rows that are only numbered say nothing against it."""
    rows, columns = [_key(label) for label in labels], [_key(name) for name in names]
    numbered = [[str(at) for at in range(start, start + len(rows))] for start in (0, 1)]
    if rows in numbered or columns in numbered or not any(rows):
        return
    for at, (row, column) in enumerate(zip(rows, columns, strict=True)):
        if column not in (row, f"x{row}"):  # R puts an X before a name that starts with a digit.
            raise InputError(
                f"Row {at + 1} of the matrix is {quoted(labels[at])}, but column {at + 1} is "
                f"{quoted(names[at])}. Rows and columns must name the same variables in the same order."
            )


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
