"""The user's own penalties."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nodewise.errors import option_error
from nodewise.estimation.forecast import Effort, Shape
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.selection.choice import Choice, TuningRule
from nodewise.runtime.pool import Pool


@dataclass(frozen=True)
class Fixed(TuningRule):
    penalty: float | None = None
    node_penalties: Sequence[float] | None = None

    purpose = "takes yours"
    share_of_work = 0.0

    def effort(self, shape: Shape) -> Effort:
        least = min(self.node_penalties) if self.node_penalties else self.penalty or 0.0
        return Effort(fits=1, depth=least * shape.n**0.5, most_neighbours=shape.n)

    def check(self, rows: int, nodes: int) -> None:
        if self.node_penalties is not None and (count := len(self.node_penalties)) != nodes:
            raise option_error("node_penalties", f"node_penalties has {count:,} values, but there are {nodes:,} nodes.")

    def choose(self, model: NodeModel, pool: Pool) -> Choice:
        sample = model.sample
        if self.node_penalties is None:
            return Choice(
                np.full(sample.p, self.penalty, np.float64), "The penalty was set by hand.", "The penalty was given."
            )
        self.check(sample.n, sample.p)
        return Choice(
            np.array(self.node_penalties, np.float64), "The penalties were set by hand.", "The penalties were given."
        )
