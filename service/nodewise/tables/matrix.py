"""Inputs that are a correlation or covariance matrix rather than observations."""

import re
from collections.abc import Sequence

import numpy as np

from nodewise.arrays import Floats
from nodewise.errors import MOST_FAULTS, InputError, option_error
from nodewise.findings import counted, quoted
from nodewise.limits import LEAST_ROWS
from nodewise.schemas.reading import TableOptions
from nodewise.tables.columns import Columns, assemble, check_complete, check_readable, choose, take
from nodewise.tables.names import Names
from nodewise.tables.table import Table

ASK_FOR_SAMPLES = (
    "This looks like a correlation or covariance matrix, not like observations. "
    "Set n_samples to the number of observations behind it."
)

_CORNER = 40
_SUMMARY = re.compile(r"(?i)m|means?|s\.?d\.?|n|range|skew\w*|kurtosis|(?:cronbach.?s )?(?:alpha|\u03b1)")
_NUMBER_IN_LIST = re.compile(r"\(?\d+(?:[.):] *| +)(?=[^\d\s])")


def matrix_columns(columns: Columns) -> list[int]:
    """In a matrix, names such as `id` mean nothing, and a triangle's last column may be empty."""
    text = ("row labels", "text or dates", "padding", "annotation")
    return [
        column
        for column in range(len(columns.names.unique))
        if columns.aside.get(column) not in text and (column or columns.aside.get(0) != "ids" or _is_square(columns))
    ]


def _is_square(columns: Columns) -> bool:
    return len(columns.grid.values) == len(columns.names.unique)


def matrix_table(columns: Columns, options: TableOptions) -> Table:
    grid, numeric = columns.grid, matrix_columns(columns)
    labels = None if columns.row_labels is None or columns.label in numeric else list(columns.row_labels)
    rows = list(range(len(grid.values)))
    if labels is not None and grid.header is not None:
        rows, numeric = _without_summaries(labels, grid.header, numeric)
        labels = [labels[at] for at in rows]
    check_readable(grid, columns.census, numeric, columns.names.unique)
    values = take(grid.values, numeric) if len(rows) == len(grid.values) else grid.values[np.ix_(rows, numeric)]
    header = None if grid.header is None else [grid.header[column] for column in numeric]
    numbered = header is None or (all(map(_is_number, header)) and not all(map(str.isdigit, labels or "0")))
    if numbered and labels and numeric and len(rows) == len(numeric) + 1 and np.isnan(values[0, 1:]).all():
        # A lower triangle's last column would hold only the diagonal, and papers leave it out.
        values, header = np.pad(values, ((0, 0), (0, 1)), constant_values=np.nan), None
        numeric.append(numeric[-1])
    _check_square(*values.shape)
    if labels is not None and header is not None:
        _check_labels(labels, header)
    if labels is not None and all(map(_NUMBER_IN_LIST.match, labels)):
        labels = list(map(_name_of, labels))
    names = Names.of(labels if numbered else header, len(numeric))
    left_out = names.positions(options.exclude, "exclude") if options.exclude else []
    chosen = choose(list(range(len(numeric))), names, options, left_out)
    if len(chosen) < 2:
        raise InputError(f"A network needs at least 2 variables, and the matrix has {len(chosen)}.")
    values = _completed(values)
    if chosen != list(range(len(numeric))):
        values = values[np.ix_(chosen, chosen)]
    absent = [divmod(at, len(chosen)) for at in np.flatnonzero(np.isnan(values))[:MOST_FAULTS].tolist()]
    check_complete(grid, [(rows[chosen[row]], numeric[chosen[column]]) for row, column in absent], columns.names.unique)
    return assemble(grid, names, chosen, values, [], n_samples=options.n_samples, complete=True)


def _without_summaries(labels: list[str], header: Sequence[str], numeric: list[int]) -> tuple[list[int], list[int]]:
    """Leave out the rows and columns, such as M and SD, that papers print beside a matrix."""
    in_rows, in_columns = set(map(_name_of, labels)), set(header)
    rows = [at for at, label in enumerate(labels) if label in in_columns or not _SUMMARY.fullmatch(label)]
    return rows, [at for at in numeric if header[at] in in_rows or not _SUMMARY.fullmatch(header[at])]


def _is_number(name: str) -> bool:
    return name.strip("().").isdigit()


def _name_of(label: str) -> str:
    """Take the number off a label such as `2. Sleep`."""
    match = _NUMBER_IN_LIST.match(label)
    return label[match.end() :] if match else label


def refuse_matrix(columns: Columns) -> None:
    """Refuse, as observations, a square table that is plainly something else."""
    values, numeric = columns.grid.values, matrix_columns(columns)
    if len(values) != len(numeric) or len(numeric) < 2:
        return
    if _is_covariance(_completed(values[:_CORNER, numeric[:_CORNER]])):
        raise option_error("n_samples", ASK_FOR_SAMPLES)
    if not values[np.arange(len(numeric)), numeric].any() and len(numeric) >= LEAST_ROWS:
        square = _completed(take(values, numeric))
        named_alike = list(columns.row_labels or ()) == [columns.name(at) for at in numeric]
        if square.any() and (named_alike or np.array_equal(square, square.T)):
            raise InputError(
                "This looks like a network's adjacency matrix or a table of distances, not like data: it has a row "
                "for each column, and zeros on its diagonal. Send the observations, one in each row."
            )


def _is_covariance(corner: Floats) -> bool:
    """Tell whether a matrix is symmetric, with a diagonal that bounds the rest. A corner is proof enough."""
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
    if (absent.diagonal() | (matrix.diagonal() == 1)).all() and not (np.abs(matrix) > 1).any():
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
        # R puts an X before a name that starts with a digit.
        if column not in (row, f"x{row}", _key(_name_of(labels[at]))):
            raise InputError(
                f"Row {at + 1} of the matrix is {quoted(labels[at])}, but column {at + 1} is "
                f"{quoted(names[at])}. Rows and columns must name the same variables in the same order."
            )


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()
