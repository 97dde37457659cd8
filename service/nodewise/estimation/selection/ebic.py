"""The extended BIC (Chen and Chen 2008) of the lasso fit: n log(RSS / n) + k (log n + 2 gamma log(p - 1)).

A support may have at most n / 3 members; otherwise a saturated fit wins when p > n.
"""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats
from nodewise.estimation.forecast import Effort, Shape
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.selection.choice import Choice, TuningRule, option
from nodewise.estimation.selection.grid import search
from nodewise.runtime.pool import Pool


@dataclass(frozen=True)
class Ebic(TuningRule):
    gamma: float = option(0.25, "larger values give fewer edges", ge=0, le=10)
    shared_penalty: bool = option(False, "choose one penalty for all nodes, not one for each")

    purpose = "is the extended BIC"
    share_of_work = 0.9

    def effort(self, shape: Shape) -> Effort:
        return Effort(fits=5)

    def choose(self, model: NodeModel, pool: Pool) -> Choice:
        sample = model.sample
        costs = np.log(sample.node_n) + 2 * self.gamma * np.log(sample.nodes - 1)

        def criterion(grid: Floats, pool: Pool) -> Floats:
            fits = model.path(grid, pool)
            terms = np.array([fit.terms for fit in fits])
            misfit = sample.node_n * np.log(np.maximum([fit.unexplained for fit in fits], 1e-300))
            return np.array([np.where(terms <= sample.node_n / 3, misfit + terms * costs, np.inf), terms])

        # The score is a sawtooth: it can rise by a few neighbours and still fall further as shrinkage eases.
        cost = float(costs.mean())
        found = search(model, criterion, self.shared_penalty, 0.7, 3 * cost, pool)
        scores, terms = found.layers

        def penalties(factor: float) -> Floats:
            return found.at(found.best(scores + (factor - 1) * terms * costs))

        whose = (
            "The shared penalty minimises the sum of the nodes'"
            if self.shared_penalty
            else "Each node's penalty minimises its"
        )
        return Choice(
            penalties(1.0),
            f"Penalties were chosen by the extended BIC (Chen and Chen 2008), with gamma = {self.gamma:g}.",
            f"{whose} extended BIC, in which a neighbour costs {cost:.3g}.",
            {"gamma": self.gamma, "edge_cost": cost, "grid_size": len(scores)},
            found.curve("mean EBIC, from 0 for the empty graph"),
            np.flatnonzero(found.unfinished),
            cost,
            penalties,
        )
