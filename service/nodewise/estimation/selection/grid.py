"""The search that EBIC and cross-validation share: go down a log-spaced grid until the criterion turns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.selection.choice import CriterionPath
from nodewise.runtime.pool import Pool

RATIO = 0.9  # between successive penalties
_STRETCH = 6
_TURNED_AFTER = 4  # steps for which a criterion must stay above its best
_DEPTH = 1e-4  # the last penalty as a share of the first, as in glmnet
_NEGLIGIBLE = 1e-3  # a smaller fall at the end of the grid is not reported

Criterion = Callable[[Floats, Pool], Floats]
"""From penalties (steps x nodes; infinity where not needed) to layers x steps x nodes. Layer 0 is the
score, infinite where the fit is not allowed; the others hold whatever else the rule wants kept."""


@dataclass(frozen=True)
class Search:
    penalties: Floats
    """Steps x nodes."""
    layers: Floats
    """Layers x steps x nodes, with infinite scores from where a node's search stopped."""
    unfinished: Mask
    """The nodes whose score was still falling at the end of the grid."""
    shared: bool

    def best(self, scores: Floats) -> Indices:
        """The step with the least score for each node, or with the least total."""
        if self.shared:
            return np.full(scores.shape[1], scores.sum(axis=1).argmin())
        return scores.argmin(axis=0)

    def at(self, steps: Indices) -> Floats:
        return self.penalties[steps, np.arange(len(steps))]

    def curve(self, criterion: str) -> CriterionPath | None:
        """The mean score, as far as all nodes went together."""
        if (self.penalties[0] != self.penalties[0, 0]).any():
            return None
        means = self.layers[0].mean(axis=1)
        return CriterionPath(criterion, self.penalties[np.isfinite(means), 0], means[np.isfinite(means)])


def chance_penalty(n: float, p: int) -> float:
    """About the largest correlation that a node has with unrelated columns."""
    return float(np.sqrt(2 * np.log(max(p, 2)) / n))


def search(
    model: NodeModel, criterion: Criterion, shared: bool, first_stop: float, margin: float, pool: Pool
) -> Search:
    """The first stretch runs down to `first_stop` times the chance penalty; more follow while needed.

    A score has turned once it has stayed more than `margin` above its best for a few steps.
    """
    sample, own_tops = model.sample, model.largest_penalties() * (1 + 1e-9)
    common = shared or sample.design.standardize
    tops = np.full(sample.p, own_tops.max()) if common else own_tops
    tops = np.where(tops > 0, tops, 1.0)
    scales = sample.scales[sample.usable]
    depth = _DEPTH * (scales.min() / scales.max()) ** 2 if len(scales) else _DEPTH
    most_steps = min(int(np.log(max(depth, 1e-300)) / np.log(RATIO)), 400)
    strongest = sample.gram.strongest[sample.design.regressed(np.ones(sample.p, bool))].max(initial=1e-9)
    reach = first_stop * chance_penalty(sample.effective_n, sample.p) / strongest
    stretch = int(np.clip(np.log(reach) / np.log(RATIO), _STRETCH, most_steps))
    grid = np.outer(RATIO ** np.arange(most_steps), tops)
    regressed = sample.design.regressed(sample.usable)
    searching, parts, done = regressed.copy(), list[Floats](), 0
    while not parts or (searching.any() and done < most_steps):
        share = 0.5 ** len(parts)
        part = criterion(np.where(searching, grid[done : done + stretch], np.inf), pool.part(1 - share, 1 - share / 2))
        part[0][:, ~searching] = np.inf
        part[0][:, ~regressed] = 0.0
        parts.append(part)
        done, stretch = done + part.shape[1], _STRETCH
        scores = np.concatenate([part[0] for part in parts])
        scores = scores.sum(axis=1, keepdims=True) if shared else scores
        worse = scores[-_TURNED_AFTER:].min(axis=0) > scores.min(axis=0) + margin + 1e-12
        started = shared | (grid[done - _TURNED_AFTER] < own_tops)
        searching &= ~((worse & started) | np.isinf(scores[-1]))
    falling = scores[-1] + _NEGLIGIBLE < scores[:-_TURNED_AFTER].min(axis=0)
    return Search(grid[:done], np.concatenate(parts, axis=1), searching & falling, shared)
