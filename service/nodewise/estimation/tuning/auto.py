"""The default rule: choose each node's support on its lasso path by least squares and a cost for each edge."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nodewise.arrays import Floats
from nodewise.estimation.pool import Pool
from nodewise.estimation.regressions import walk
from nodewise.estimation.sample import Sample
from nodewise.estimation.sparse import offsets
from nodewise.estimation.tuning.choice import Choice


@dataclass(frozen=True)
class Auto:
    seed: int = 0
    share_of_work: ClassVar[float] = 0.7

    def choose(self, sample: Sample, pool: Pool) -> Choice:
        cost = float(np.log(sample.n) + max(np.log(sample.nodes - 1), 2 * np.log(sample.nodes) - np.log(sample.n)))
        knots = walk(sample, 0.8 * cost, cost, pool)
        starts = offsets(knots.counts)[:-1]
        nodes = np.repeat(np.arange(sample.p), knots.counts)

        def penalties(factor: float) -> Floats:
            scores = sample.sizes[nodes] * np.log(knots.unexplained) + knots.sizes * cost * factor
            best = np.lexsort((scores, nodes))[starts]
            return np.maximum(knots.ends[best] * (1 + 1e-7), 1e-9 * sample.penalty_units)

        summary = f"Each node keeps the support that least squares prefers when a neighbour costs {cost:.3g}."
        return Choice(penalties(1.0), summary, {"edge_cost": cost}, edge_cost=cost, at_other_cost=penalties)
