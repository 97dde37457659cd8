"""Tables with a feature in each row, turned so that the features are columns."""

from dataclasses import dataclass, replace

from nodewise.errors import InputError
from nodewise.findings import Finding, counted, quoted
from nodewise.limits import LEAST_ROWS, Limits
from nodewise.schemas.variables import COLUMN_OPTIONS, VariableOptions
from nodewise.tables.bookkeeping import describes_features
from nodewise.tables.bounds import check_size
from nodewise.tables.columns import Columns, take
from nodewise.tables.grid import Flip
from nodewise.tables.ids import names_features
from nodewise.tables.roles import Reason, label_column

_LABELS_COMPARED = 2_000
_MOST_FIELDS = 20


@dataclass(frozen=True)
class Turned:
    columns: Columns
    options: VariableOptions
    """Without the samples that `exclude` named."""
    ignored: list[tuple[str, Reason]]
    """The input's columns that are no samples."""
    findings: tuple[Finding, ...]


def turned(columns: Columns, options: VariableOptions, limits: Limits) -> Turned | None:
    """None if the features are in the columns already."""
    grid = columns.grid
    hinted = grid.features_in_rows or any(names_features(columns.name(at)) for at in columns.aside)
    if not (hinted if options.transpose is None else options.transpose):
        return None
    if columns.label is None and grid.index is None:
        columns = replace(columns, label=label_column(grid, columns.aside, insist=True))
    if options.transpose:
        return _turn(columns, options, limits, ())
    if grid.features_in_rows:
        why = "This format has a feature in each row"
    elif _label_says_so(columns, options):
        why = f"The column {quoted(columns.name(columns.label or 0))} names a feature in each row"
    else:
        return None
    message = f"{why}, so the table was turned: its rows are the nodes. Set transpose=false to undo this."
    return _turn(columns, options, limits, (Finding(code="transposed", severity="info", message=message, nodes=[]),))


def _label_says_so(columns: Columns, options: VariableOptions) -> bool:
    """A request that names columns, rather than rows, has said where the variables are."""
    if columns.label is None or not names_features(columns.name(columns.label)):
        return False
    labels = columns.cells(columns.label)[:_LABELS_COMPARED]
    named = {name for option in COLUMN_OPTIONS for name in options.named(option)}
    return (
        len(set(labels)) >= 0.8 * len(labels)
        and len(_samples(columns)) >= LEAST_ROWS
        and named.isdisjoint(columns.names.unique)
    )


def _samples(columns: Columns) -> list[int]:
    return [at for at in columns.variables if not describes_features(columns.name(at))]


def _turn(columns: Columns, options: VariableOptions, limits: Limits, findings: tuple[Finding, ...]) -> Turned:
    """`exclude` may name either side."""
    grid, names = columns.grid, columns.names
    check_size(1, len(grid.values), limits)
    features = None if columns.row_labels is None else list(columns.row_labels)
    across = (set(options.exclude or ()) & set(names.unique)) - set(features or ()) if grid.header else set()
    left_out = {*names.positions(list(across), "exclude"), columns.label}
    kept = [at for at in _samples(columns) if at not in left_out]
    unused = sorted(set(range(len(names.unique))) - set(kept) - left_out)
    reasons = {at: columns.aside.get(at, "annotation") for at in unused if columns.aside.get(at) != "padding"}
    if not kept:
        raise InputError(
            f"The table has {counted(len(grid.values), 'feature')}, but no column of numbers for a sample."
        )
    fields = sorted((at for at in reasons if reasons[at] != "empty"), key=lambda at: reasons[at] == "annotation")
    samples = [names.unique[at] for at in kept]
    reading = grid.reading | {"transposed": True}
    if columns.label is not None:
        reading["label_column"] = columns.name(columns.label)
    flipped = replace(
        grid,
        values=take(grid.values, kept).T,
        codes=None if grid.codes is None else grid.codes[:, kept].T,
        header=features,
        reading=reading,
        index=None if grid.header is None else samples,
        levels={},
        features_in_rows=False,
        label_column=None,
        weight_column=None,
        not_data=(),
        about_features={columns.name(at): columns.cells(at) for at in fields[:_MOST_FIELDS]} | dict(grid.about_rows),
        about_samples={name: [cells[at] for at in kept] for name, cells in grid.about_columns.items()},
        flipped=Flip(kept, samples),
    )
    remaining = options.model_copy(update={"exclude": [name for name in options.exclude or () if name not in across]})
    ignored = [(columns.name(at), reason) for at, reason in reasons.items()]
    return Turned(Columns.of(flipped, None, False), remaining, ignored, findings)
