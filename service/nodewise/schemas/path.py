"""Options and result of a penalty path."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from nodewise.schemas.network import Penalty, RegressionOptions
from nodewise.schemas.result import Findings, Pair, Result

Ends = Annotated[list[str], Field(min_length=2, max_length=2)]


class PathOptions(RegressionOptions):
    penalties: list[Penalty] | None = Field(
        None, min_length=1, description="The grid. It is run, and reported, from the largest down."
    )
    penalty_count: int = Field(
        20, ge=2, description="The size of a log-spaced grid that starts where the graph is empty."
    )
    penalty_ratio: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="The grid's smallest penalty over its largest. By default the grid ends a little past "
        "the point where chance correlations enter.",
    )


class EdgeCounts(TypedDict):
    """The size of both graphs at one penalty."""

    penalty: float
    """Shared by all nodes."""
    edges_and: int
    """The number of edges in the AND graph."""
    edges_or: int
    """The number of edges in the OR graph."""


class Step(EdgeCounts):
    """The graphs at one penalty."""

    gained: list[Ends]
    """Edges of the graph that `rule` names which the previous step lacks."""
    lost: list[Ends]
    """Edges of the previous step which this one lacks."""


class PathEdge(Pair):
    """A pair that is selected somewhere on the grid. At a step it is in the OR graph if either of its
    coefficients is not 0, and in the AND graph if neither is."""

    enters_or: float
    """The largest penalty on the grid at which the OR graph has it."""
    enters_and: float | None
    """The same for the AND graph; null if it never enters."""
    source_coefficients: list[float]
    """At each step, the coefficient of `target` in the regression of `source`, on the scale fitted."""
    target_coefficients: list[float]
    """At each step, the coefficient of `source` in the regression of `target`."""


class PathResult(Result):
    """How the graphs change as the penalty falls."""

    steps: list[Step]
    """One for each penalty, largest first."""
    edges: list[PathEdge]
    """In the order in which they enter."""
    diagnostics: Findings
    """Findings about the data and convergence."""
