"""From a grid to a table: choose the nodes, and say what was set aside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nodewise.arrays import Floats
from nodewise.errors import InputError, option_error
from nodewise.findings import counted, listed, quoted
from nodewise.limits import Limits
from nodewise.schemas.reading import TableOptions
from nodewise.tables import matrix
from nodewise.tables.cells import Notation, read_cell
from nodewise.tables.faults import check_complete, check_readable
from nodewise.tables.grid import Flip, Grid
from nodewise.tables.groups import read_groups
from nodewise.tables.names import Names
from nodewise.tables.roles import Census, Reason, ignored_finding, label_column, set_aside
from nodewise.tables.sizes import check_size
from nodewise.tables.table import Table

_FEWEST_ROWS = 4


@dataclass(frozen=True)
class _Columns:
    """A grid, and what is known about its columns."""

    grid: Grid
    names: Names
    census: Census
    aside: dict[int, Reason]
    label: int | None

    @classmethod
    def of(cls, grid: Grid, label_name: str | None, need_labels: bool) -> "_Columns":
        names, census = Names.of(grid.header, grid.values.shape[1]), Census.of(grid)
        aside = set_aside(grid, census)
        if label_name is not None:
            [label] = names.positions([label_name], "label_column")
            return cls(grid, names, census, aside | {label: "row labels"}, label)
        guess = label_column(grid, aside, need_labels) if grid.index is None else None
        return cls(grid, names, census, aside, guess)

    @property
    def variables(self) -> list[int]:
        return [column for column in range(len(self.names.unique)) if column not in self.aside]

    @property
    def row_labels(self) -> Sequence[str] | None:
        return self.grid.index if self.label is None else self.grid.labels(self.label)

    def ignored(self, but: Sequence[int] = ()) -> list[tuple[str, Reason]]:
        named = set(but)
        return [
            (self.names.unique[column], reason)
            for column, reason in self.aside.items()
            if reason != "padding" and column not in named
        ]


def select(grid: Grid, options: TableOptions, limits: Limits, group: str | None) -> Table:
    _check_origin(grid, options, group)
    if not grid.values.size:
        raise _too_small(len(grid.values), grid.values.shape[1], [])
    grid = _without_missing_codes(grid, options)
    need_labels = options.transpose or options.n_samples is not None
    columns = _Columns.of(grid, options.label_column, need_labels)
    if columns.label is not None:
        grid.reading["label_column"] = columns.names.unique[columns.label]
    if options.n_samples is not None:
        return _matrix_table(columns, options)
    could_be_matrix = grid.origin == "file" and abs(len(grid.values) - grid.values.shape[1]) <= len(columns.aside)
    if could_be_matrix and matrix.looks_like_matrix(grid.values, _matrix_columns(columns)):
        raise option_error("n_samples", matrix.ASK_FOR_SAMPLES)
    if not options.transpose:
        return _observations(columns, options, limits, group, [])
    flipped, options, ignored = _transposed(columns, options, limits)
    return _observations(_Columns.of(flipped, None, False), options, limits, group, ignored)


def _check_origin(grid: Grid, options: TableOptions, group: str | None) -> None:
    if grid.origin == "matrix" and options.n_samples is None:
        raise option_error("n_samples", "correlation needs n_samples: the number of observations behind it.")
    if grid.origin == "rows" and options.n_samples is not None:
        message = "n_samples goes with a matrix under the key correlation. data always holds observations."
        raise option_error("n_samples", message)
    if group is not None and options.n_samples is not None:
        raise option_error("group", "A correlation or covariance matrix has no rows to split into groups.")


def _without_missing_codes(grid: Grid, options: TableOptions) -> Grid:
    """Numbers such as -999 that stand for missing."""
    codes = [read_cell(text, Notation(options.decimal)) for text in options.missing_values or ()]
    numbers = [code for code in codes if code is not None and np.isfinite(code)]
    if not numbers:
        return grid
    coded = np.isin(grid.values, numbers)
    if grid.codes is not None:
        grid.codes[coded] = 0
    return replace(grid, values=np.where(coded, np.nan, grid.values))


def _observations(
    columns: _Columns, options: TableOptions, limits: Limits, group: str | None, ignored: list[tuple[str, Reason]]
) -> Table:
    grid, names = columns.grid, columns.names
    grouping = [] if group is None else names.positions([group], "group")
    left_out = grouping + names.positions(options.exclude, "exclude") if options.exclude else grouping
    chosen = _chosen(columns.variables, names, options, left_out)
    for column in chosen if options.columns else ():
        if not columns.census.numbers[column] and grid.pointer is None:
            raise option_error("columns", f"columns names {quoted(names.unique[column])}, which has no numbers.")
    ignored = [] if options.columns else ignored + columns.ignored(but=left_out)
    check_size(len(grid.values), len(chosen), limits)
    check_readable(grid, columns.census, chosen, names.unique)
    if len(grid.values) < _FEWEST_ROWS or len(chosen) < 2:
        raise _too_small(len(grid.values), len(chosen), ignored)
    table = _table(grid, names, chosen, _take(grid.values, chosen), ignored)
    groups = read_groups(grid, grouping[0], names.unique[grouping[0]]) if grouping else None
    complete = bool((columns.census.numbers[chosen] == len(grid.values)).all())
    return replace(table, row_labels=columns.row_labels, groups=groups, complete=complete)


def _chosen(variables: list[int], names: Names, options: TableOptions, left_out: list[int]) -> list[int]:
    wanted = names.positions(options.columns, "columns") if options.columns else variables
    unwanted = set(left_out)
    return [column for column in wanted if column not in unwanted] if unwanted else wanted


def _transposed(
    columns: _Columns, options: TableOptions, limits: Limits
) -> tuple[Grid, TableOptions, list[tuple[str, Reason]]]:
    """The flipped grid, the options that remain and the annotations. `exclude` may name either side."""
    grid, names = columns.grid, columns.names
    check_size(1, len(grid.values), limits)
    features = None if columns.row_labels is None else list(columns.row_labels)
    across = (set(options.exclude or ()) & set(names.unique)) - set(features or ()) if grid.header else set()
    left_out = names.positions(list(across), "exclude")
    kept = sorted(set(columns.variables) - set(left_out))
    samples = [names.unique[column] for column in kept]
    ignored = columns.ignored(but=left_out if columns.label is None else [*left_out, columns.label])
    if not kept:
        raise _too_small(0, len(grid.values), ignored)
    flipped = replace(
        grid,
        values=_take(grid.values, kept).T,
        codes=None if grid.codes is None else grid.codes[:, kept].T,
        header=features,
        index=None if grid.header is None else samples,
        flipped=Flip(kept, samples),
    )
    remaining = [name for name in options.exclude or () if name not in across]
    return flipped, options.model_copy(update={"exclude": remaining}), ignored


def _matrix_columns(columns: _Columns) -> list[int]:
    """In a matrix, names such as `id` mean nothing, and a triangle's last column may be empty."""
    text = ("row labels", "text or dates", "padding")
    return [
        column
        for column in range(len(columns.names.unique))
        if columns.aside.get(column) not in text and (column or columns.aside.get(0) != "ids" or _is_square(columns))
    ]


def _is_square(columns: _Columns) -> bool:
    return len(columns.grid.values) == len(columns.names.unique)


def _matrix_table(columns: _Columns, options: TableOptions) -> Table:
    grid, numeric = columns.grid, _matrix_columns(columns)
    check_readable(grid, columns.census, numeric, columns.names.unique)
    matrix.check_square(len(grid.values), len(numeric))
    labels = None if columns.row_labels is None or columns.label in numeric else list(columns.row_labels)
    header = None if grid.header is None else [grid.header[column] for column in numeric]
    if labels is not None and header is not None:
        matrix.check_labels(labels, header)
    numbered = header is None or (all(map(str.isdigit, header)) and not all(map(str.isdigit, labels or "0")))
    names = Names.of(labels if numbered else header, len(numeric))
    left_out = names.positions(options.exclude, "exclude") if options.exclude else []
    chosen = _chosen(list(range(len(numeric))), names, options, left_out)
    if len(chosen) < 2:
        raise InputError(f"A network needs at least 2 variables, and the matrix has {len(chosen)}.")
    values = matrix.completed(_take(grid.values, numeric))
    if chosen != list(range(len(numeric))):
        values = values[np.ix_(chosen, chosen)]
    absent = [divmod(at, len(chosen)) for at in np.flatnonzero(np.isnan(values))[:10].tolist()]
    check_complete(grid, [(chosen[row], numeric[chosen[column]]) for row, column in absent], columns.names.unique)
    return replace(_table(grid, names, chosen, values, []), n_samples=options.n_samples, complete=True)


def _take(values: Floats, columns: list[int]) -> Floats:
    """The columns in one piece of memory, without a copy where they already are."""
    if columns and columns == list(range(columns[0], columns[-1] + 1)):
        view = values if len(columns) == values.shape[1] else values[:, columns[0] : columns[-1] + 1]
        return view if view.flags.forc else view.copy(order="K")
    return values.take(columns, axis=1) if values.flags.c_contiguous else values[:, columns]


def _table(grid: Grid, names: Names, chosen: list[int], values: Floats, ignored: list[tuple[str, Reason]]) -> Table:
    used = tuple([names.unique[column] for column in chosen])
    reading = grid.reading | {"rows": len(values)}
    if ignored:
        reading["ignored_columns"] = [name for name, _ in ignored]
    findings = (ignored_finding(ignored), names.finding(used))
    return Table(used, values, reading, findings=tuple(finding for finding in findings if finding))


def _too_small(rows: int, columns: int, ignored: list[tuple[str, Reason]]) -> InputError:
    aside = f" Set aside as no variables: {listed([name for name, _ in ignored])}." if ignored else ""
    return InputError(
        f"A fit needs at least {_FEWEST_ROWS} rows and 2 columns of numbers, and the input has "
        f"{counted(rows, 'row')} and {counted(columns, 'column')}.{aside}"
    )
