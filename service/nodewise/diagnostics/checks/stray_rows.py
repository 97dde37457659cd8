"""Rows that lie far out in all columns at once: heavy tails of the multivariate kind, or stray rows.

In whitened Gaussian rows, one column's size says nothing about another's. Skew and stray cells also tie the sizes
together, but only on one of the two scales, so the lesser of the figures for the values and for their ranks counts.
"""

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.diagnostics.checks.normality import long_tails
from nodewise.diagnostics.far_cells import far_cells
from nodewise.diagnostics.radii import Scatter
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom, once, spread_over
from nodewise.estimation.transforms.normal_scores import normal_scores

_LEAST_COLUMNS = 4
_MOST_COLUMNS = 24
_MOST_DISCRETE = 0.2
_MOST_ROWS = 1_500
_LEAST_SHARED = 0.03
_REACH = 3.5


@once
def stray_rows(stats: ColumnStatistics) -> Symptom[Indices] | None:
    """The detail is the columns with fine values. Ratings and yes/no answers have far rows by construction."""
    if not stats.rows.steps and long_tails(stats) is None:  # ranks hide the tails, but not such rows
        return None
    # A rare level's rows lie far out by the model itself, and weights would bend every relation to a discrete node.
    if stats.rows.of_type("binary", "categorical").mean() > _MOST_DISCRETE:
        return None
    nodes = np.flatnonzero(stats.rankable & ~stats.rows.of_type("ordinal"))
    if len(nodes := nodes[~stats.coarse(nodes)]) < _LEAST_COLUMNS:
        return None
    values = stats.standardised(spread_over(nodes, _MOST_COLUMNS), rows=spread_over(stats.examined, _MOST_ROWS))
    least = max(_LEAST_SHARED + 0.3 / values.shape[1], 5 / np.sqrt(values.size * values.shape[1] / 2))
    if (shared := _shared_size(values)) < least or (shared := min(shared, _shared_size(normal_scores(values)))) < least:
        return None
    if far_cells(stats, nodes) == "alone":
        return None
    seen = "Some rows lie far out in all columns at once, so that a few of them could make edges."
    return Symptom("outliers", shared, nodes, seen, nodes)


def _shared_size(values: Floats) -> float:
    """Return the mean covariance of two whitened columns' squares, each with a mean of 1."""
    squares = np.minimum(Scatter.of(values, rounds=1).whitened(values) ** 2, _REACH**2)
    squares /= squares.mean(axis=0) + 1e-12
    p = squares.shape[1]
    return float(squares.sum(axis=1).var() - squares.var(axis=0).sum()) / (p * (p - 1))
