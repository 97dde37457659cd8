"""A grid's columns with their names and roles, and the table that a choice of them makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

from nodewise.arrays import Floats
from nodewise.schemas.reading import TableOptions
from nodewise.tables.grid import Grid
from nodewise.tables.names import Names
from nodewise.tables.roles import Census, Reason, ignored_finding, label_column, set_aside
from nodewise.tables.table import Table


@dataclass(frozen=True)
class Columns:
    """A grid, and what is known about its columns."""

    grid: Grid
    names: Names
    census: Census
    aside: dict[int, Reason]
    label: int | None

    @classmethod
    def of(cls, grid: Grid, label_name: str | None, need_labels: bool) -> "Columns":
        names, census = Names.of(grid.header, grid.values.shape[1]), Census.of(grid)
        aside = set_aside(grid, census)
        if label_name is not None:
            [label] = names.positions([label_name], "label_column")
            return cls(grid, names, census, aside | {label: "row labels"}, label)
        guess = label_column(grid, aside, need_labels) if grid.index is None else None
        return cls(grid, names, census, aside, guess)

    @property
    def variables(self) -> list[int]:
        return list(filterfalse(self.aside.__contains__, range(len(self.names.unique))))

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


def choose(variables: list[int], names: Names, options: TableOptions, left_out: list[int]) -> list[int]:
    wanted = names.positions(options.columns, "columns") if options.columns else variables
    unwanted = set(left_out)
    return [column for column in wanted if column not in unwanted] if unwanted else wanted


def take(values: Floats, columns: list[int]) -> Floats:
    """The columns in one piece of memory, without a copy where they already are."""
    if columns and columns == list(range(columns[0], columns[-1] + 1)):
        view = values if len(columns) == values.shape[1] else values[:, columns[0] : columns[-1] + 1]
        return view if view.flags.forc else view.copy(order="K")
    return values.take(columns, axis=1) if values.flags.c_contiguous else values[:, columns]


def assemble(
    grid: Grid, names: Names, chosen: list[int], values: Floats, ignored: list[tuple[str, Reason]], **more: Any
) -> Table:
    """`more` holds further fields of the table."""
    used = tuple([names.unique[column] for column in chosen])
    reading = grid.reading | {"rows": len(values)}
    if ignored:
        reading["ignored_columns"] = [name for name, _ in ignored]
    findings = (ignored_finding(ignored), names.finding(used))
    return Table(used, values, reading, findings=tuple(finding for finding in findings if finding), **more)
