"""Options and result of a comparison of two groups."""

from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from nodewise.schemas.network import NetworkOptions
from nodewise.schemas.result import Findings, Pair, Result


class DifferenceOptions(NetworkOptions):
    group: str = Field(
        min_length=1, description="The column whose two values, numbers or text, mark the groups. It is not a node."
    )
    permutations: int = Field(
        999, ge=1, description="How often the labels are shuffled. No p-value is below 1 / (1 + permutations)."
    )


class Group(TypedDict):
    """One group and its own network."""

    label: str
    """Its value in the `group` column."""
    n_samples: int
    """The number of its rows that were used."""
    edge_count: int
    """The number of edges in its graph. More rows reveal more edges."""
    strength: float
    """The sum of its absolute weights in `edges`."""


class StructureTest(TypedDict):
    """Whether any edge differs."""

    statistic: float
    """The largest absolute difference in an edge's weight."""
    p_value: float
    """How often shuffled labels give one as large."""


class StrengthTest(TypedDict):
    """Whether one network is more strongly connected as a whole."""

    statistic: float
    """The first group's strength less the second's."""
    expected: float
    """Its mean under shuffled labels, which is not 0 when the groups differ in size."""
    p_value: float
    """How often shuffled labels give a difference as far from `expected`."""


class EdgeDifference(Pair):
    """An edge of either group's graph."""

    selected_in: Literal["both", "first", "second"]
    """The groups whose own graph has it. An edge in one graph alone is not thereby a difference."""
    first_weight: float
    """Its partial correlation in the first group, from a refit on the edges of both graphs."""
    second_weight: float
    """The same in the second group."""
    difference: float
    """The first weight less the second."""
    p_value: float
    """Adjusted for all pairs: how often shuffled labels give any pair a difference as large."""
    unadjusted_p_value: float
    """How often they give this pair one as large. For a pair that was chosen before seeing the data."""


class DifferenceResult(Result):
    """Permutation tests of whether two groups have the same network. A large p-value does not show that they do."""

    groups: list[Group]
    """The first group and the second."""
    structure: StructureTest
    """Whether any edge differs."""
    strength: StrengthTest
    """Whether the summed absolute weights differ."""
    edges: list[EdgeDifference]
    """The edges of either graph, largest difference first."""
    permutations: int
    """The number of permutations behind the p-values."""
    degenerate: int
    """The number of further permutations that could not be fitted and were left out."""
    diagnostics: Findings
    """Findings about the data."""
