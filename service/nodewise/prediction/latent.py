"""Nodes that are read as cuts of normal variables, so that a tied cell is an interval of its node's latent variable.

Any other cell of such a node is its normal score. Rows are conditioned on by expectation propagation (Minka 2001),
which puts a normal site in place of each interval, so that the cell has the mean and variance that the interval gives.
"""

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from nodewise.arrays import Floats
from nodewise.estimation.data.normal import Conditionals, Normal
from nodewise.prediction.columns import before_steps
from nodewise.prediction.discrete import Discrete
from nodewise.prediction.model import Model
from nodewise.schemas.model import Thresholds

ROUNDS = 3
"""Of expectation propagation. Twice as many move the error of filled cells by under 0.001 standard deviations."""
_INFINITY = 40.0
"""Stands for the outermost thresholds, since JSON has no infinity."""
_MOST_TIES = 64
"""Any further tie holds under 2% of the rows, and is nearly a point of the latent variable."""
_GRID = np.linspace(-5, 5, 51)
"""Of the latent variable, for the mean of the values that are not tied."""


def thresholds_of(node: int, cells: Floats, weights: Floats) -> Thresholds:
    """A tie is a value that is repeated, or either of only two. Of too many, the commonest are kept."""
    present = ~np.isnan(cells)
    values, places, counts = np.unique(cells[present], return_inverse=True, return_counts=True)
    shares = np.bincount(places, weights[present]).cumsum()
    cuts = np.clip(ndtri(np.append(0.0, shares / shares[-1])), -_INFINITY, _INFINITY)
    ties = np.sort(np.argsort(-counts, kind="stable")[:_MOST_TIES])
    ties = ties[(counts[ties] > 1) | (len(values) == 2)]
    return Thresholds(node=node, values=values[ties].tolist(), lower=cuts[ties].tolist(), upper=cuts[ties + 1].tolist())


def judged_together(model: Model, cells: Floats, standard: Floats) -> tuple[Conditionals, dict[int, Discrete]]:
    """From the nodes' cells as read and the model's columns, return the conditionals and each latent node."""
    intervals, starts, judged = np.full((2, *standard.shape), np.nan), model.coding.starts, {}
    for ties in model.document.thresholds:
        intervals[..., starts[ties.node]] = _intervals(ties, cells[:, ties.node])
    found, ends = conditioned(model.normal, standard, intervals), np.where(np.isnan(intervals), standard, intervals)
    for ties in model.document.thresholds:
        at = starts[ties.node]
        judged[ties.node] = _judged(model, ties, ends[..., at], found.means[:, at], np.sqrt(found.variances[:, at]))
    return found, judged


def _intervals(ties: Thresholds, cells: Floats) -> Floats:
    """Return a row of lower ends and one of upper ends, with NaN for a cell that is not tied."""
    table = np.array([[*each, np.nan] for each in (ties.values, ties.lower, ties.upper)])
    found = table[:, table[0, :-1].searchsorted(cells)]
    return np.where(found[0] == cells, found[1:], np.nan)


def conditioned(normal: Normal, rows: Floats, intervals: Floats) -> Conditionals:
    """As `Normal.given`, where some cells are known only to lie in their intervals, and count by those chances."""
    tied = ~np.isnan(intervals[0])
    rows, ends, sites = np.where(tied, np.nan, rows), intervals[:, tied], np.zeros((2, *rows.shape))
    mean, variance = np.zeros(ends.shape[1]), np.ones(ends.shape[1])
    for _ in range(ROUNDS):
        standard = (ends - mean) / np.sqrt(variance)
        low, high = heights = np.exp(-(standard**2 + np.log(2 * np.pi)) / 2 - _tail_areas(standard)[0])
        shrinkage = np.clip(np.nan_to_num(1 - np.diff(standard * heights, axis=0)[0] - (low - high) ** 2), 1e-6, 1.0)
        centre = np.clip(np.nan_to_num(mean + (low - high) * np.sqrt(variance)), *ends)
        sites[:, tied] = np.array([1 / shrinkage - 1, centre / shrinkage - mean]) / variance
        found = normal.given(rows, sites)
        mean, variance = found.means[tied], found.variances[tied]
    log_chances = _tail_areas((ends - mean) / np.sqrt(variance))[0]
    factors = log_chances + (np.log1p(sites[0, tied] * variance) + (found.filled[tied] - mean) ** 2 / variance) / 2
    return found._replace(log_densities=found.log_densities + np.bincount(tied.nonzero()[0], factors, len(rows)))


def _tail_areas(ends: Floats) -> tuple[Floats, Floats]:
    """Return the log chances of intervals of a standard normal variable, and the deviates of their mid-p."""
    signs = np.where(ends.sum(axis=0) > 0, -1.0, 1.0)  # below the mean, areas keep their digits
    far, near = log_ndtr(np.sort(signs * ends, axis=0))
    return near + np.log1p(-np.exp(far - near)), signs * ndtri_exp(np.logaddexp(far, near) - np.log(2))


def _judged(model: Model, ties: Thresholds, ends: Floats, mean: Floats, sd: Floats) -> Discrete:
    """The cells lie between these ends of the latent variable. Their chances are in the rows' densities already."""
    values, lower, upper = (np.array([*each, np.inf]) for each in (ties.values, ties.lower, ties.upper))

    def value_at(latent: Floats) -> Floats:
        at = upper[:-1].searchsorted(latent)
        return np.where(lower[at] <= latent, values[at], before_steps(latent, np.array([ties.node]), model.steps))

    cuts = np.unique([*ties.lower, *ties.upper, *_GRID[lower[upper[:-1].searchsorted(_GRID)] > _GRID]])
    below = ndtr((cuts[1:-1] - mean[:, None]) / sd[:, None])
    expected = np.diff(below, prepend=0.0, append=1.0) @ value_at((cuts[1:] + cuts[:-1]) / 2)
    found = Discrete(expected, _tail_areas((ends - mean) / sd)[1], np.zeros(len(mean)))
    if model.nodes[ties.node].type == "binary":
        return found._replace(chances=np.column_stack([1 - expected, expected]))
    return found._replace(bound=lambda deviate: value_at(mean + deviate * sd))
