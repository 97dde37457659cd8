"""The default rule, which is our own. It gives each pair a probability, and then finds penalties to match.

1. `candidates`: the pairs that appear early on either end's lasso path.
2. `scores`: a z for each, given both ends' other neighbours in the current graph. `chance` corrects it for skewed data.
3. `prior`: how likely the graph's own shape makes each pair, by degrees and triangles.
4. `two_groups`: the probability of an edge, learnt from all the scores together.
   `revision` applies the clearest changes to the graph. Steps 2 to 4 are repeated, and their answers averaged.
5. `supports`: each node takes the penalty whose lasso support agrees best with the pairs that reach the cut.

Steps 1, 2 and 5 are the node model's, behind `PairScores`.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.forecast import Effort, Shape
from nodewise.estimation.graph.edges import EdgeRule, graph_of
from nodewise.estimation.models.base import NodeModel, PairScores
from nodewise.estimation.pairs import ends_of, keys_of
from nodewise.estimation.selection.auto.mixture import probabilities
from nodewise.estimation.selection.auto.prior import Prior
from nodewise.estimation.selection.auto.revision import revised
from nodewise.estimation.selection.choice import Choice, Posterior, TuningRule
from nodewise.runtime.pool import Pool

_ROUNDS = 4
_CUT = 0.45
"""A pair raises the expected F1 if its probability is above half of that F1, which is at most 0.9 where it matters."""
_MOST_FALSE = 0.25


@dataclass(frozen=True)
class Auto(TuningRule):
    seed: int = 0

    purpose = "aims at the true graph"
    share_of_work = 0.9

    def effort(self, shape: Shape) -> Effort:
        return Effort(fits=3)

    def choose(self, model: NodeModel, pool: Pool) -> Choice:
        sample, scores = model.sample, model.pair_scores(self.seed, pool.part(0.0, 0.7))
        chances, z, sizes = averaged(sample, scores, pool)
        cut, keys, known = cut_of(chances), keys_of(scores.sources, scores.targets, sample.p), _known_pairs(sample)
        fitted = scores.fit(_worth(chances, cut), pool.part(0.8, 1.0))
        cost = _edge_cost(z, chances >= cut, sample.pairs)

        def graph_at_cost(factor: float, rule: EdgeRule) -> Indices:
            odds = np.exp((1 - factor) * cost / 2) * chances
            votes = scores.votes(_worth(odds / (odds + 1 - chances), cut))
            ends, design = (scores.sources, scores.targets), sample.design
            needed = 1 if rule == "or" else 1 + (design.allows(*ends) & design.allows(*ends[::-1]))
            found = np.union1d(keys[votes >= needed], known) if len(known) else keys[votes >= needed]
            return found if design.targets is None else found[design.reports(*ends_of(found, sample.p))]

        posterior = Posterior(keys, chances, sizes, known)
        edges = posterior.of(graph_of(fitted.coefficients, sample.design).keys)
        evidence = {
            "edge_cost": cost,
            "cut": cut,
            "candidate_pairs": len(keys),
            "accepted_pairs": len(edges),
            "expected_by_chance": float(len(edges) - edges.sum()),
        }
        return Choice(
            fitted.penalties,
            "Penalties were chosen by nodewise's own default rule (auto), which gives each pair a probability of being "
            f"an edge by a two-groups model (Efron 2008) and aims at the pairs that reach {cut:.2g}.",
            _summary(edges, cut),
            evidence,
            edge_cost=cost,
            graph_at_cost=graph_at_cost,
            fitted=fitted,
            posterior=posterior,
        )


def averaged(sample: Sample, scores: PairScores, pool: Pool) -> tuple[Floats, Floats, Floats]:
    """Return each candidate's probability, z and partial correlation, as means over the rounds but the first."""
    graph, prior = scores.first_graph, Prior(sample, scores.sources, scores.targets)
    total, most = np.zeros((3, len(graph))), len(graph)
    if scores.irregular:
        # In such data, false edges breed more: columns with a spike in one row form a clique.
        plain = probabilities(scores.given(np.zeros(len(graph), bool))[0], np.ones(len(graph)), sample.pairs)
        most = 2 * int(np.count_nonzero(plain >= _CUT))
    for round_number in range(_ROUNDS):
        pool.check()
        z, sizes = scores.given(graph)
        # The first graph's shape counts only as far as it stands out from chance.
        shape = graph if round_number else graph & (z * z > 2 * np.log(sample.pairs))
        chances = probabilities(z, prior.rates(shape), sample.pairs)
        if scores.irregular and np.count_nonzero(chances >= _CUT) > most:
            chances[np.argsort(-np.abs(z), kind="stable")[most:]] = 0.0
        before, graph = graph, revised(graph, chances - 0.5, scores.sources, scores.targets, sample.p)
        if round_number:
            settled = graph.tobytes() == before.tobytes()  # then the later rounds would repeat this one
            total += np.array([chances, z, sizes]) * ((_ROUNDS - round_number if settled else 1) / (_ROUNDS - 1))
            if settled:
                break
    return np.minimum(total[0], 1.0), total[1], total[2]


def cut_of(chances: Floats) -> float:
    """Raise the cut, where most pairs are doubtful, until the expected share of false edges is bearable."""
    falling = -np.sort(-chances[chances >= _CUT])
    bearable = np.count_nonzero(falling.cumsum() >= (1 - _MOST_FALSE) * np.arange(1, len(falling) + 1))
    if bearable == len(falling):
        return _CUT
    return float(falling[bearable - 1 : bearable + 1].mean()) if bearable else 1 - _MOST_FALSE


def _worth(chances: Floats, cut: float) -> Floats:
    """A pair that is surely no edge costs as much as a sure edge gains, or the lasso would pass many on its way."""
    return (chances - cut) / np.where(chances < cut, cut, 1 - cut)


def _edge_cost(z: Floats, accepted: Mask, pairs: int) -> float:
    """Return the z^2 that as many pairs reach as were accepted, and at most what a lone edge needs."""
    lone = NormalDist().inv_cdf(0.05 / pairs) ** 2
    count = np.count_nonzero(accepted)
    return min(float(np.partition(z * z, -count)[-count]), lone) if count else lone


def _known_pairs(sample: Sample) -> Indices:
    design = sample.design
    if design.known is None:
        return np.empty(0, np.int64)
    responses, predictors = design.known.T
    fitted = design.regressed(sample.usable)[responses] & design.offered(sample.usable)[predictors]
    return np.unique(keys_of(responses[fitted], predictors[fitted], sample.p))


def _summary(edges: Floats, cut: float) -> str:
    if not len(edges):
        return f"No pair stands out from chance: none has a probability of {cut:.2g} of being an edge."
    count = f"{len(edges):,} edge{'s' * (len(edges) != 1)}"
    return (
        f"The OR graph has {count}, of which about {len(edges) - edges.sum():,.1f} are expected to be false. Each "
        f"node's penalty is set so that its lasso selects the pairs with a probability of at least {cut:.2g}, as "
        "nearly as it can."
    )
