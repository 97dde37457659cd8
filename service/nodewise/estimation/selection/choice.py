"""What every tuning rule is, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.forecast import Effort, Shape
from nodewise.estimation.graph.edges import EdgeRule
from nodewise.estimation.models.base import NodeModel, Regressions
from nodewise.estimation.pairs import looked_up
from nodewise.runtime.pool import Pool


@dataclass(frozen=True)
class CriterionPath:
    criterion: str
    penalties: Floats
    values: Floats


@dataclass(frozen=True)
class Posterior:
    """How probable it is that each pair is an edge. Pairs that are neither listed nor known are next to impossible."""

    keys: Indices
    probabilities: Floats
    sizes: Floats
    """Each pair's partial correlation if it is an edge."""
    known: Indices

    def of(self, keys: Indices) -> Floats:
        found = looked_up(keys, self.keys, self.probabilities)
        return np.where(np.isin(keys, self.known), 1.0, found) if len(self.known) else found


@dataclass(frozen=True)
class Choice:
    penalties: Floats
    """One for each node, on the scale fitted."""
    method: str
    """A sentence for a paper's methods, about what was really run."""
    summary: str
    """The choice and its grounds."""
    evidence: Mapping[str, float] = field(default_factory=dict)
    curve: CriterionPath | None = None
    at_grid_edge: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    """The nodes whose criterion was still improving where the grid had to end."""
    edge_cost: float | None = None
    """For rules that charge for each edge: the charge, in units of n log RSS."""
    at_other_cost: Callable[[float], Floats] | None = None
    """For the same rules: the penalties that a multiple of that charge would give."""
    graph_at_cost: Callable[[float, EdgeRule], Indices] | None = None
    """In its place, for a rule that can tell without a fit: the keys of the edges that those penalties would give."""
    fitted: Regressions | None = None
    """The regressions at `penalties`, if the rule has made them already."""
    posterior: Posterior | None = None

    def varied(self, factor: float) -> Floats:
        """The penalties of a rule that is `factor` times as strict."""
        return self.penalties * factor if self.at_other_cost is None else self.at_other_cost(factor)


class TuningRule(ABC):
    """A frozen dataclass whose fields are its options. It may also have the field `seed`."""

    purpose: ClassVar[str]
    """Follows the rule's name in the description of the option `tuning`."""
    share_of_work: ClassVar[float]
    """Roughly how much of an estimate's time goes to the choice."""
    needs_rows: ClassVar[bool] = False
    needs_standardised: ClassVar[bool] = False

    @abstractmethod
    def choose(self, model: NodeModel, pool: Pool) -> Choice: ...

    @abstractmethod
    def effort(self, shape: Shape) -> Effort:
        """Forecast the work of `choose` and of the fit that follows it."""

    def check(self, rows: int, nodes: int) -> None:  # noqa: B027
        """Refuse options that do not suit data of this shape."""

    @property
    def replicates(self) -> Mapping[str, int]:
        """The options that count repeats, to which a limit applies."""
        return {}


def option(default: Any, description: str, **bounds: float) -> Any:
    """Declare a field of a rule. The bounds are pydantic's `ge`, `gt`, `le` and `lt`."""
    return field(default=default, metadata={"description": description, **bounds})
