"""What a column is, and which part it plays."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from nodewise.arrays import Floats

Type = Literal["continuous", "ordinal", "binary", "categorical", "count"]
Role = Literal["node", "label", "design", "covariate", "subject", "day", "time", "group", "weight"]
"""A `label` is text that was set aside, and a `design` column is named like a batch. Either is adjusted for only if
the step `covariates` takes it, while a `covariate` always is."""


class Variable(NamedTuple):
    name: str
    type: Type = "continuous"
    levels: tuple[str, ...] = ()
    """Where there are levels, a cell holds the position of its level, from 0."""
    role: Role = "node"


@dataclass(frozen=True)
class Column:
    """A variable that is not a node, with one cell for each row of its table. NaN is missing."""

    variable: Variable
    values: Floats
