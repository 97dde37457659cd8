"""Options and result of a simulation."""

from typing import Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from nodewise.schemas.base import Options
from nodewise.schemas.network import Seed
from nodewise.schemas.result import Pair


class SimulateOptions(Options):
    family: Literal["chain", "random", "hubs", "clusters", "scale_free", "band"] = Field(
        "chain",
        description="The true graph. `chain` joins each node to the next, and `band` to the next three. `random` "
        "joins each pair with chance 3 / p. `hubs` are stars of 10 nodes. `clusters` are groups of 20 in which a "
        "pair is joined with chance 0.3. `scale_free` is a tree grown by preferential attachment.",
    )
    n_samples: int = Field(200, ge=4, le=10**12, description="The number of rows.")
    n_features: int = Field(20, ge=2, le=10**12, description="The number of columns, up to 2,000.")
    seed: Seed = 0


class FitRequest(TypedDict):
    """A body to send, as it is, to any other analysis."""

    data: list[list[float]]
    """One row for each observation."""
    names: list[str]
    """One for each column."""


class TrueEdge(Pair):
    """An edge of the graph that the data was drawn from."""

    weight: float
    """The true partial correlation."""


class SimulateResult(TypedDict):
    """Gaussian data with unit variances, and its graph."""

    names: list[str]
    """The nodes."""
    settings: dict[str, Any]
    """Every option, and the `version` of nodewise."""
    request: FitRequest
    """A body to send, as it is, to any other analysis."""
    edges: list[TrueEdge]
    """The true graph, strongest edge first."""
