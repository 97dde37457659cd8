"""Rows that follow from the row before.

In a series, rows drift apart as the lag grows, which the variogram shows (Matheron 1963). Rows that are only sorted, by
a score or by a condition, are as far from their next neighbour as from their tenth.
"""

from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.diagnostics.checks.dependence import autocorrelated, sorted_columns
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom, once, spread_over
from nodewise.estimation.data.succession import previous_rows
from nodewise.findings import listed

_LAGS = 5
_MOST_COLUMNS = 64
_MOST_PAIRS = 1_000
_REACH = 3.0
_LEAST_PAIRS = 15
_LEAST_SHARE = 0.05
"""Of the columns. A few among thousands do not make the rows a series."""
_LEAST_GROWTH = 0.05
_LEAST_AUTOCORRELATION = 0.2
"""Less raises the variance of a correlation by under a tenth."""
_CLEAR_GROWTH = 0.2
_LEAST_FADING = 0.5


class Variogram(NamedTuple):
    nodes: Indices
    halves: Floats
    """Half the mean squared difference of standardised values, with one row for each of the lags 1, 2, 4, 8 and 16."""
    pairs: Floats
    """The number of pairs of rows behind each."""


@once
def variogram(stats: ColumnStatistics) -> Variogram | None:
    rows = stats.rows
    placed = rows.with_role("subject", "day", "time")
    nodes = stats.linear.nonzero()[0] if placed else np.sort(autocorrelated(stats))
    if len(nodes) < max(2, _LEAST_SHARE * stats.count) or len(nodes := np.setdiff1d(nodes, sorted_columns(stats))) < 2:
        return None
    if not placed and _look_arranged(stats):
        return None
    earlier, pilots = np.append(previous_rows(rows), -1), stats.pilots(nodes, _MOST_COLUMNS)
    later = spread_over(np.flatnonzero(earlier >= 0), _MOST_PAIRS)
    values, halves, pairs = stats.standardised(pilots, _REACH, later), [], []
    for _ in range(_LAGS):
        if np.count_nonzero(paired := earlier[later] >= 0) < _LEAST_PAIRS:
            break
        squares = (values[paired] - stats.standardised(pilots, _REACH, earlier[later[paired]])) ** 2
        counts = np.count_nonzero(squares >= 0, axis=0) if stats.has_gaps else len(squares)
        halves.append(np.fmax(squares, 0.0).sum(axis=0) / np.maximum(2 * counts, 1) + 1e-12)
        pairs.append(len(squares))
        earlier = earlier[earlier]
    return Variogram(nodes, np.array(halves), np.array(pairs, np.float64)) if len(halves) > 1 else None


def _look_arranged(stats: ColumnStatistics) -> bool:
    """Rows that were sorted by several keys hold a category for long runs, while most columns change freely."""
    autocorrelation = stats.columns.autocorrelation
    return bool(
        np.median(autocorrelation[stats.linear]) < 0.5 and stats.coarse(np.flatnonzero(autocorrelation > 0.8)).any()
    )


@once
def series(stats: ColumnStatistics) -> Symptom[None] | None:
    if (found := variogram(stats)) is None:
        return None
    growth = 1 - found.halves[0] / (found.pairs[1:] @ found.halves[1:] / found.pairs[1:].sum())
    typical, by_chance = abs(float(np.median(growth))), 3 / np.sqrt(found.pairs[1] * min(len(growth), 4))
    if typical < max(_LEAST_GROWTH, by_chance):
        return None
    if abs(np.median(1 - found.halves[0])) < _LEAST_AUTOCORRELATION:
        return None
    # Sorted rows resemble each other at every lag, so a little growth explains next to none of their likeness.
    fading = np.median((found.halves[1:].max(axis=0) - found.halves[0]) / np.maximum(1 - found.halves[0], 1e-9))
    if not stats.rows.with_role("subject", "day", "time") and typical < _CLEAR_GROWTH and fading < _LEAST_FADING:
        return None
    seen = (
        f"Each row follows from the one before in {listed(stats.named(found.nodes))}, with an autocorrelation near "
        f"{np.median(1 - found.halves[0]):.2f}. Columns that wander get edges by chance. The analysis temporal shows "
        "what predicts what."
    )
    return Symptom("dependent_rows", typical * len(found.nodes), found.nodes, seen, None)
