"""The default rule. It decides on pairs, with the evidence of both ends, and then finds penalties to match.

1. `candidates`: the pairs that appear early on either end's lasso path.
2. `evidence`: a chi-square for each, given both ends' other neighbours in the current graph.
3. `prior`: a bonus where the graph's own shape makes an edge likely, at hubs and in triangles.
4. `threshold`: keep the pairs down to where chance (`chance`) would explain most further ones.
   Steps 2 to 4 are repeated a few times.
5. `supports`: give each node the penalty whose lasso support agrees best with that graph.

The result is still a plain lasso fit for each node.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from nodewise.arrays import Floats
from nodewise.estimation.pool import Pool
from nodewise.estimation.sample import Sample
from nodewise.estimation.tuning.auto.candidates import find_candidates
from nodewise.estimation.tuning.auto.chance import shuffled_scores
from nodewise.estimation.tuning.auto.evidence import pooled_evidence
from nodewise.estimation.tuning.auto.prior import structural_bonus
from nodewise.estimation.tuning.auto.supports import first_graph, matching_penalties
from nodewise.estimation.tuning.auto.threshold import Threshold, find_threshold
from nodewise.estimation.tuning.choice import Choice

_ROUNDS = 3


@dataclass(frozen=True)
class Auto:
    seed: int = 0
    share_of_work: ClassVar[float] = 0.75

    def choose(self, sample: Sample, pool: Pool) -> Choice:
        pairs = sample.nodes * (sample.nodes - 1) / 2
        least_cost = max(float(np.log(sample.n)), 4.0)
        candidates = find_candidates(sample, pool.part(0.0, 0.5))
        shuffled = shuffled_scores(sample, self.seed, least_cost, pool.part(0.5, 0.8))
        graph, trusted = first_graph(sample, candidates), False
        for _ in range(_ROUNDS):
            scores = pooled_evidence(sample, candidates, graph, pool.silent())
            if not trusted:
                # The first graph has not faced chance yet, so its shape counts only as far as it survives.
                graph, trusted = graph & (scores >= find_threshold(scores, pairs, least_cost, shuffled).cost), True
            scores += structural_bonus(candidates, graph, sample.nodes)
            threshold = find_threshold(scores, pairs, least_cost, shuffled)
            graph = scores >= threshold.cost

        def penalties(factor: float) -> Floats:
            return matching_penalties(sample, candidates, scores - factor * threshold.cost)

        evidence = {
            "edge_cost": threshold.cost,
            "candidate_pairs": len(scores),
            "accepted_pairs": threshold.accepted,
            "expected_by_chance": threshold.by_chance,
        }
        return Choice(penalties(1.0), _summary(threshold), evidence, edge_cost=threshold.cost, at_other_cost=penalties)


def _summary(threshold: Threshold) -> str:
    if not threshold.accepted:
        return f"No pair stands out from chance: that would take a score (a chi-square) of {threshold.cost:.3g}."
    return (
        f"{threshold.accepted:,} pairs reach a score (a chi-square from both regressions) of {threshold.cost:.3g}, "
        f"where chance would give about {threshold.by_chance:.2g}. Each node's penalty is set so that its lasso "
        "selects those pairs as nearly as it can."
    )
