"""What to make of a few far values in columns that are otherwise Gaussian.

A designed perturbation, such as a knockout, moves a column's partners too. A cell that is only wrong moves none.
"""

from typing import Literal

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.diagnostics.statistics import ColumnStatistics

FAR = 4.0
"""In robust standard deviations."""

_MOST_TRIED = 48
_LOPSIDED = 0.3
_PEAKED = 0.7
_ORDINARY = 1.4
_FOLLOWED = 0.3
"""The share of the expected move that the partners must make."""


def far_cells(stats: ColumnStatistics, nodes: Indices) -> Literal["followed", "alone"] | None:
    """Return None if the columns are not Gaussian in the bulk, or have no partners to tell by."""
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
