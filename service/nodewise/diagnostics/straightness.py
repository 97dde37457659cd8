"""Whether normal scores would help or harm: by the far cells, and by the scale on which relations are straighter.

Both measures are our own.
"""

from typing import Literal

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.diagnostics.statistics import ColumnStatistics
from nodewise.estimation.transforms.normal_scores import normal_scores
from nodewise.runtime.compiled import kernel

_MOST_TRIED = 48
_MOST_PAIRS = 20
FAR = 4.0
"""In robust standard deviations."""

_LOPSIDED, _PEAKED = 0.3, 0.7
"""The most skew and excess kurtosis of a Gaussian bulk."""
_ORDINARY = 1.4
"""The mean size under which the partners' cells are ordinary. A standard normal's is 0.8."""
_FOLLOWED = 0.3
"""The share of the expected move that the partners must make."""


def misfits(given: ColumnStatistics, ranked: ColumnStatistics, nodes: Indices) -> tuple[Floats, Floats]:
    """Return each pair's misfit on the given scale and on the ranked one, as chi-squares.

    A column is regressed on its best partner, in the better direction. On the right scale the residual is independent
    of the predictor, so the misfit is the dependence left between their normal scores, squares and cubes included.
    """
    nodes = given.pilots(ranked.voters(nodes), _MOST_TRIED)
    partners, links = ranked.partners(nodes)
    pairs = np.sort(np.column_stack([nodes, partners])[np.argsort(-np.abs(links))]).tolist()
    pairs = np.array(list(dict.fromkeys(map(tuple, pairs)))[:_MOST_PAIRS])
    responses, predictors = np.concatenate([pairs, pairs[:, ::-1]]).T
    probes = ranked.columns.standard[predictors].astype(np.float64)

    def misfit(stats: ColumnStatistics) -> Floats:
        y, x = (stats.columns.standard[ends].astype(np.float64) for ends in (responses, predictors))
        return _dependence(normal_scores(_residuals(y, x).T).T, probes).reshape(2, -1).min(axis=0)

    return misfit(given), misfit(ranked)


@kernel
def _residuals(y: Floats, x: Floats) -> Floats:
    """Regress each row of y on the same row of x, over the cells that both have."""
    residuals = np.empty(y.shape)
    for j in range(len(y)):
        products, squares = 0.0, 1e-12
        for i in range(y.shape[1]):
            paired = not np.isnan(x[j, i] + y[j, i])
            products += x[j, i] * y[j, i] if paired else 0.0
            squares += x[j, i] * x[j, i] if paired else 0.0
        for i in range(y.shape[1]):
            residuals[j, i] = y[j, i] - products / squares * x[j, i]
    return residuals


@kernel
def _dependence(first: Floats, second: Floats) -> Floats:
    """For each row of normal scores, return n times the squared correlations of their Hermite polynomials."""
    sums = np.empty(len(first))
    for j in range(len(first)):
        n, linear, curved, bent, curving, spreading = 1e-12, 0.0, 0.0, 0.0, 0.0, 0.0
        for i in range(first.shape[1]):
            present = not np.isnan(first[j, i])
            a, b = (first[j, i], second[j, i]) if present else (0.0, 0.0)
            n += present
            linear += a * b
            curved += a * (b * b - 1)
            bent += a * b * (b * b - 3)
            curving += (a * a - 1) * b
            spreading += (a * a - 1) * (b * b - 1) * present
        sums[j] = (linear**2 + (curved**2 + curving**2) / 2 + spreading**2 / 4 + bent**2 / 6) / n
    return sums


def far_cells(stats: ColumnStatistics, nodes: Indices) -> Literal["followed", "alone"] | None:
    """A knockout moves a column's partners too, and a wrong cell moves none. Only a Gaussian bulk can tell."""
    nodes, (centre, scale) = stats.pilots(stats.voters(nodes), _MOST_TRIED), stats.robust_moments
    scores = stats.standardised(nodes, rows=stats.examined)
    if gaussian_bulk(scores, errors=0).mean() < 0.5:
        return None
    rows, places = np.nonzero(np.abs(scores) >= FAR + 1)
    best, links = stats.partners(nodes)
    partners, expected = best[places], np.clip(links[places] * scores[rows, places], -FAR, FAR)
    moved = np.clip(np.nan_to_num((stats.values[rows, partners] - centre[partners]) / scale[partners]), -FAR, FAR)
    agreeing, in_full, by_chance = np.sign(expected) @ moved, np.abs(expected).sum(), 3 * np.sqrt(len(rows))
    if agreeing > _FOLLOWED * in_full:
        return "followed" if agreeing > by_chance else None
    # In a stray row the partners are far out too, in any direction.
    return "alone" if in_full - agreeing > by_chance and np.abs(moved).mean() < _ORDINARY else None


def gaussian_bulk(scores: Floats, errors: float) -> Mask:
    """Tell which columns have little skew and kurtosis without their far cells, allowing so many standard errors."""
    bulk, error = np.where(np.abs(scores) < FAR, scores, 0.0), errors * np.sqrt(6 / len(scores))
    squares = bulk * bulk
    variance = squares.mean(axis=0) + 1e-12
    skew, kurtosis = (squares * bulk).mean(axis=0) / variance**1.5, (squares * squares).mean(axis=0) / variance**2 - 3
    return (np.abs(skew) < _LOPSIDED + error) & (kurtosis < _PEAKED + 2 * error)
