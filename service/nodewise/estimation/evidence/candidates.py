"""The pairs worth testing: those that appear early on either end's lasso path."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.graph.edges import partners_of
from nodewise.estimation.models.gaussian.regressions import homotopy
from nodewise.estimation.models.gaussian.solver.homotopy import Homotopy
from nodewise.estimation.sparse import offsets
from nodewise.runtime.compiled import kernel
from nodewise.runtime.pool import Pool

_PATIENCE = 10.0
_CHANCE_NEIGHBOURS = 1.5
_LEAST_COST = 3.0


@dataclass(frozen=True)
class Candidates:
    knots: Homotopy
    starts: Indices
    """Where each node's steps begin in `knots`."""
    step_pairs: Indices
    """For each step, the number of the pair that it adds or removes."""
    sources: Indices
    targets: Indices
    indptr: Indices
    """With `partners` and `pairs`: each node's candidate neighbours, and those pairs' numbers."""
    partners: Indices
    pairs: Indices


def find_candidates(sample: Sample, pool: Pool) -> Candidates:
    """Each path is followed until its steps have, for a while, been no better than a chance neighbour's."""
    cost = max(NormalDist().inv_cdf(_CHANCE_NEIGHBOURS / 2 / sample.nodes) ** 2, _LEAST_COST)
    knots = homotopy(sample, cost, _PATIENCE, pool)
    starts = offsets(knots.counts)
    step_pairs, sources, targets = _numbered(starts, knots.changes)
    return Candidates(knots, starts, step_pairs, sources, targets, *partners_of(sources, targets, sample.p))


@kernel
def _numbered(starts: Indices, changes: Indices) -> tuple[Indices, Indices, Indices]:
    """Return each step's pair, or -1, and the pairs' two ends."""
    p = len(starts) - 1
    keys = np.full(len(changes), -1)
    for node in range(p):
        for step in range(starts[node] + 1, starts[node + 1]):
            keys[step] = min(node, changes[step]) * p + max(node, changes[step])
    step_pairs, sources, targets = np.empty_like(keys), np.empty_like(keys), np.empty_like(keys)
    count, last = 0, -1
    for step in np.argsort(keys):
        if keys[step] != last:
            last = keys[step]
            sources[count], targets[count] = last // p, last % p
            count += 1
        step_pairs[step] = count - 1
    return step_pairs, sources[:count], targets[:count]


def entry_scores(sample: Sample, candidates: Candidates, weights: Floats) -> Floats:
    """Return each pair's |z| against the lasso's residual as it enters, at the end where that is larger."""
    units, n = sample.penalty_units, float(sample.effective_n)
    return _entry_scores(
        candidates.knots, candidates.starts, candidates.step_pairs, len(candidates.sources), weights, units, n
    )


@kernel
def _entry_scores(
    knots: Homotopy, starts: Indices, step_pairs: Indices, pairs: int, weights: Floats, units: Floats, n: float
) -> Floats:
    scores = np.zeros(pairs)
    for node in range(len(units)):
        for step in range(starts[node] + 1, starts[node + 1]):
            correlation = knots.ends[step - 1] / units[node] * weights[knots.changes[step]]
            scores[step_pairs[step]] = max(
                scores[step_pairs[step]], correlation * np.sqrt(n / knots.unexplained[step - 1])
            )
    return scores
