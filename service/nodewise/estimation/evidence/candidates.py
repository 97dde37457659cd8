"""The pairs worth testing, or candidates: those that appear early on the lasso path of either end."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.models.gaussian.regressions import homotopy, terms_of
from nodewise.estimation.models.gaussian.solver.homotopy import Homotopy
from nodewise.estimation.sparse import offsets
from nodewise.runtime.compiled import ONE, kernel, step
from nodewise.runtime.pool import Pool

FALSE_CANDIDATES = 1.5
"""A step along a path costs the chi-square that so many unrelated predictors would exceed by chance."""
LEAST_STEP_COST = 3.0
"""The least such cost, which binds in tables of under 18 columns."""
PATH_PATIENCE = 10.0
"""A path ends once n log RSS plus the cost of its steps is this far above its minimum."""


@dataclass(frozen=True)
class Candidates:
    """The paths are those of the coded columns by least squares, and the pairs are between nodes."""

    knots: Homotopy
    starts: Indices
    """Where each column's steps begin in `knots`."""
    step_pairs: Indices
    """The pair that each step adds or removes. It is -1 for a first step, and between the columns of one node."""
    sources: Indices
    targets: Indices
    first_graph: Mask
    """The OR graph of the supports that minimise n log RSS + k (log n + log(p - 1)), an extended BIC."""
    entry_scores: Floats
    """Each pair's |z| against the lasso's residual as it enters, at the end where that is larger."""


def find_candidates(model: NodeModel, pool: Pool) -> Candidates:
    linear, nodes, n = model.linear, model.sample.nodes, float(model.linear.effective_n)
    cost = max(NormalDist().inv_cdf(FALSE_CANDIDATES / 2 / nodes) ** 2, LEAST_STEP_COST)
    knots = homotopy(linear, cost, PATH_PATIENCE, pool)
    starts = offsets(knots.counts)
    step_pairs, sources, targets = _numbered(starts, knots.changes, model.coding.owners)
    paths = (knots, starts, step_pairs, len(sources))
    first_graph = _best_supports(*paths, linear.node_n, float(np.log(n * (nodes - 1.0))))
    scores = _entry_scores(*paths, terms_of(linear).weights, linear.penalty_units, n)
    return Candidates(knots, starts, step_pairs, sources, targets, first_graph, scores)


@kernel
def _numbered(starts: Indices, changes: Indices, owners: Indices) -> tuple[Indices, Indices, Indices]:
    """Return each step's pair, and the pairs' two ends."""
    p, keys = len(owners), np.full(len(changes), -1)
    for column in range(p):
        node = owners[column]
        for knot in range(starts[column] + 1, starts[column + 1]):
            other = owners[changes[knot]]
            if other != node:
                keys[knot] = min(node, other) * p + max(node, other)
    step_pairs, sources, targets = np.empty_like(keys), np.empty_like(keys), np.empty_like(keys)
    count, last = 0, -1
    for knot in np.argsort(keys):
        if keys[knot] != last:
            last = keys[knot]
            sources[count], targets[count] = last // p, last % p
            count += 1
        step_pairs[knot] = count - 1
    return step_pairs, sources[:count], targets[:count]


@kernel
def _best_supports(knots: Homotopy, starts: Indices, step_pairs: Indices, pairs: int, n: Floats, cost: float) -> Mask:
    votes = np.zeros(pairs + 1, np.int64)
    for column in range(len(n)):
        best, chosen = np.inf, starts[column]
        for knot in range(starts[column], starts[column + 1]):
            score = n[column] * np.log(knots.unexplained[knot]) + knots.degrees[knot] * cost
            if score < best:
                best, chosen = score, knot
        add_votes(votes, knots.degrees, step_pairs, starts[column], chosen, ONE)
    return votes[:-1] > 0


@step
def add_votes(votes: Indices, degrees: Indices, step_pairs: Indices, start: int, chosen: int, vote: int) -> None:
    """Add `vote` to each pair in the support at the step `chosen`."""
    for knot in range(start + 1, chosen + 1):
        votes[step_pairs[knot]] += vote * (degrees[knot] - degrees[knot - 1])


@kernel
def _entry_scores(
    knots: Homotopy, starts: Indices, step_pairs: Indices, pairs: int, weights: Floats, units: Floats, n: float
) -> Floats:
    scores = np.zeros(pairs + 1)
    for column in range(len(units)):
        for knot in range(starts[column] + 1, starts[column + 1]):
            correlation = knots.ends[knot - 1] / units[column] * weights[knots.changes[knot]]
            score = correlation * np.sqrt(n / knots.unexplained[knot - 1])
            scores[step_pairs[knot]] = max(scores[step_pairs[knot]], score)
    return scores[:-1]
