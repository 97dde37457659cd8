"""The graphical lasso on the correlation matrix, one connected component at a time. The diagonal has no penalty.

Thresholding |G| at the penalty gives exactly the solution's components (Witten, Friedman and Simon 2011; Mazumder and
Hastie 2012). The default penalty minimises the extended BIC of Foygel and Drton (2010),
-2 log-likelihood + edges (log n + 4 gamma log p), on the grid of qgraph's EBICglasso.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.errors import InputError
from nodewise.estimation.data.gram import Screen, unscreened
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.models.gaussian.solver.covariance import read_off, start_from, sweep
from nodewise.estimation.models.gaussian.solver.support import Terms
from nodewise.estimation.pairs import keys_of
from nodewise.estimation.selection.choice import CriterionPath
from nodewise.estimation.selection.grid import chance_penalty
from nodewise.runtime.compiled import kernel
from nodewise.runtime.pool import Pool

MOST_NODES = 1_000
MOST_SECONDS = 60
"""Of CPU time, for all penalties together."""

_GRID = np.geomspace(1, 0.01, 100)  # times the largest correlation, as in qgraph
_MOST_NODES_ON_WHOLE_GRID = 100
_TURNED_AFTER = 0.6
"""The search ends at this share of the best penalty so far."""
_MOST_SWEEPS = 1_000
_NODES_AT_ONCE = 100
_FINE = 1e-8
"""The answer has converged when a sweep changes no entry by more than this."""
_ROUGH = 0.05
"""The same for a step of a grid, as a share of that step."""


@dataclass(frozen=True)
class _Block:
    """The solution on one component."""

    nodes: Indices
    correlation: Floats
    estimate: Floats
    slopes: Floats
    """Row j is the regression of node j under `estimate`, with its unexplained variance on the diagonal."""


@dataclass(frozen=True)
class Glasso:
    penalty: float
    keys: Indices
    weights: Floats
    misfit: float
    """-2 log-likelihood / n, from 0 for the empty graph."""
    blocks: list[_Block]

    def ebic(self, sample: Sample, gamma: float) -> float:
        """Where cells are missing, the likelihood counts the rows that the usual node has."""
        complete = sample.gaps is None or not self.blocks
        n = sample.effective_n if complete else sample.node_n[sample.usable].mean()
        return float(n * self.misfit + len(self.keys) * (np.log(sample.effective_n) + 4 * gamma * np.log(sample.nodes)))


def at_penalty(sample: Sample, penalty: float, pool: Pool) -> Glasso:
    """Raises InputError where the estimate is undefined, too large or not reached."""
    if penalty == 0 and not sample.independent:
        raise InputError("With no penalty the graphical lasso needs more rows than columns. Raise glasso_penalty.")
    sample.gram.fill(sample.usable, pool.silent())
    return _fit(sample, penalty, None, _FINE, _watch(pool))


def along(sample: Sample, penalties: Floats, check: Callable[[], None]) -> Iterator[Glasso]:
    """Fit falling penalties, each from the solution before, closely enough to compare them."""
    fit = None
    for penalty, step in zip(penalties.tolist(), np.diff(penalties, prepend=1.05 * penalties[0]).tolist(), strict=True):
        yield (fit := _fit(sample, penalty, fit, -_ROUGH * step, check))


def by_ebic(sample: Sample, gamma: float, pool: Pool) -> tuple[Glasso, CriterionPath]:
    """Go down a grid, at least to where chance correlations enter, and on until the criterion has turned."""
    sample.gram.fill(sample.usable, pool.silent())
    chance, check = chance_penalty(sample.effective_n, sample.nodes), _watch(pool)
    grid = _strongest(sample) * _GRID[:: 1 if sample.nodes <= _MOST_NODES_ON_WHOLE_GRID else 3]
    _components(sample, min(chance, grid[0]))  # refuses at once what the grid would come to only late
    scores, best = list[float](), None
    for fit in along(sample, grid, check):
        score = fit.ebic(sample, gamma)
        best = fit if best is None or score < min(scores) - 1e-9 else best
        scores.append(score)
        pool.report(len(scores) / len(grid))
        if fit.penalty <= min(_TURNED_AFTER * best.penalty, chance):
            break
    assert best is not None
    curve = CriterionPath("EBIC, from 0 for the empty graph", grid[: len(scores)], np.array(scores))
    return _fit(sample, best.penalty, best, _FINE, check), curve


def _strongest(sample: Sample) -> float:
    """Return the largest correlation between usable columns, or a little more."""
    gram, usable = sample.gram, np.flatnonzero(sample.usable)
    if not len(gram.exact):
        return min(float(gram.strongest[usable].max(initial=1e-3)) + gram.error, 1.0)
    return max([1e-3, *(np.abs(gram.exact[node, usable[:at]]).max() for at, node in enumerate(usable) if at)]) * (
        1 + 1e-9
    )


def _fit(sample: Sample, penalty: float, earlier: Glasso | None, tolerance: float, check: Callable[[], None]) -> Glasso:
    blocks = [_start(sample, nodes, penalty, earlier) for nodes in _components(sample, penalty)]
    keys, weights, misfit = [np.empty(0, np.int64)], [np.empty(0)], 0.0
    for block in blocks:
        _converge(block, _penalty_weights(sample, block.nodes), penalty, tolerance, check)
        sources, targets, partials, trace = read_off(block.slopes, block.correlation)
        keys.append(keys_of(block.nodes[sources], block.nodes[targets], sample.p))
        weights.append(partials)
        misfit += trace + 2 * float(np.log(np.linalg.cholesky(block.estimate).diagonal()).sum()) - len(block.nodes)
    return Glasso(penalty, np.concatenate(keys), np.concatenate(weights), misfit, blocks)


def _start(sample: Sample, nodes: Indices, penalty: float, earlier: Glasso | None) -> _Block:
    """Draw the earlier estimate, or the identity, towards the correlations until it is within the penalty of them."""
    size, blocks = len(nodes), [] if earlier is None else earlier.blocks
    members = set(nodes.tolist())
    inside = [block for block in blocks if block.nodes[0] in members]
    same = len(inside) == 1 and len(inside[0].nodes) == size
    correlation = inside[0].correlation if same else sample.gram.between(nodes, nodes)
    distance = np.abs(correlation - np.eye(size)).max() if earlier is None else earlier.penalty
    share = min(penalty / max(distance, 1e-300), 1.0)
    estimate, slopes = (1 - share) * correlation, np.zeros((size, size))
    for block in inside:
        start_from(block.estimate, block.slopes, nodes.searchsorted(block.nodes), share, estimate, slopes)
    estimate.flat[:: size + 1] = 1.0
    return _Block(nodes, correlation, estimate, slopes)


def _penalty_weights(sample: Sample, nodes: Indices) -> Floats:
    """Return 0 for a known pair, infinity for one that the design rules out, and else 1. One row may serve all."""
    design = sample.design
    if design.unrestricted:
        return np.ones((1, len(nodes)))
    weights = np.ones((len(nodes), len(nodes)))
    if design.predictors is not None:
        weights[np.ix_(*[~design.predictors[nodes]] * 2)] = np.inf
    for terms, weight in ((design.known, 0.0), (design.forbidden, np.inf)):
        if terms is not None:
            first, second = nodes.searchsorted(terms[np.isin(terms, nodes).all(axis=1)]).T
            weights[first, second] = weights[second, first] = weight
    return weights


def _converge(block: _Block, weights: Floats, penalty: float, tolerance: float, check: Callable[[], None]) -> None:
    size, no_terms = len(block.nodes), np.empty(0, np.int64)
    terms = Terms(np.ones(size), np.ones(size, bool), no_terms, no_terms, np.empty(0, bool))
    problem = (unscreened(block.estimate), terms, block.correlation, weights, max(penalty, 1e-300), block.slopes)
    parts = [np.arange(start, min(start + _NODES_AT_ONCE, size)) for start in range(0, size, _NODES_AT_ONCE)]
    for _ in range(_MOST_SWEEPS):
        moving = []
        for nodes in parts:
            check()
            moving.append(sweep(*problem, tolerance, nodes))
        if min(moving) < 0:
            break
        if not any(moving):
            return
    raise InputError(
        f"The graphical lasso did not converge at a penalty of {penalty:.3g}. Strongly correlated columns cause this. "
        "Give a larger glasso_penalty."
    )


def _components(sample: Sample, penalty: float) -> list[Indices]:
    """Those with two nodes or more. The screen's error can only join two, which leaves the solution as it is."""
    gram = sample.gram
    # A known pair joins its ends whatever their correlation, so then all nodes are taken together.
    level = (penalty - gram.error) / gram.step if sample.design.known is None else -1.0
    order, starts = _search(gram.screen, level, sample.usable.copy())
    spans = [(start, stop) for start, stop in pairwise(starts.tolist()) if stop - start > 1]
    if (largest := max((stop - start for start, stop in spans), default=0)) > MOST_NODES:
        raise InputError(
            f"At a penalty of {penalty:.3g} the graphical lasso would join {largest:,} nodes in one block, and "
            f"more than {MOST_NODES:,} take too long. Give a larger glasso_penalty."
        )
    return [np.sort(order[start:stop]) for start, stop in spans]


@kernel
def _search(screen: Screen, level: float, unseen: Mask) -> tuple[Indices, Indices]:
    """Breadth first: the nodes, component after component, and where each component starts."""
    p = len(unseen)
    order, starts, count, found = np.empty(p, np.int64), np.zeros(p + 1, np.int64), 0, 0
    for root in range(p):
        if not unseen[root]:
            continue
        order[count], unseen[root], done = root, False, count
        count += 1
        while done < count:
            row = screen[order[done]]
            done += 1
            for other in range(root, p):
                if abs(row[other]) > level and unseen[other]:
                    order[count], unseen[other] = other, False
                    count += 1
        found += 1
        starts[found] = count
    return order, starts[: found + 1]


def _watch(pool: Pool) -> Callable[[], None]:
    """A check for cancellation and for the time allowed from now."""
    deadline = time.thread_time() + MOST_SECONDS

    def check() -> None:
        pool.check()
        if time.thread_time() > deadline:
            raise InputError(f"The graphical lasso did not finish in {MOST_SECONDS} s. Give a larger glasso_penalty.")

    return check
