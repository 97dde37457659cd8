"""Runs of rows with a level of their own, by binary segmentation (Scott and Knott 1974; Vostrikova 1981)."""

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.diagnostics.checks.dependence import sorted_columns
from nodewise.diagnostics.checks.series import variogram
from nodewise.diagnostics.statistics import ColumnStatistics
from nodewise.estimation.data.groups import group_means

_MOST_COLUMNS = 32
_SHORTEST_RUN = 5
_MOST_GROWTH = 1.2
_MOST_LEFT = 0.25
_MOST_DRIFT = 1.12


def runs_of_rows(stats: ColumnStatistics) -> Indices | None:
    """Number each row's run. There are none unless sudden shifts explain why rows resemble their neighbours."""
    found = variogram(stats)
    if (
        found is None
        or stats.rows.with_role("day", "time")
        or np.median(found.halves[1] / found.halves[0]) > _MOST_GROWTH
    ):
        return None
    values = np.nan_to_num(stats.standardised(stats.pilots(found.nodes, _MOST_COLUMNS), 3.0))
    # In units of the noise between neighbouring rows, and with its correlations taken out.
    steps = np.diff(values, axis=0)
    noise = steps.T @ steps / (2 * len(steps))
    values = values @ np.linalg.inv(np.linalg.cholesky(noise + np.diag(0.05 * noise.diagonal() + 1e-9))).T
    cuts = np.array(sorted(_cuts(values)), np.int64)
    if not len(cuts):
        return None
    runs = cuts.searchsorted(np.arange(len(values)), side="right")
    means = group_means(values, runs)
    before, after = (_lagged(centred) for centred in (values - values.mean(axis=0), values - means[runs]))
    # A column that the runs would erase is what the rows were sorted by.
    erased = len(sorted_columns(stats, least_values=2))
    return (
        runs
        if after < _MOST_LEFT * before and _are_level(values, runs) and _are_sudden(values, runs, means) and not erased
        else None
    )


def _cuts(values: Floats) -> list[int]:
    n, p = values.shape
    sums = np.vstack([np.zeros(p), values.cumsum(axis=0)])
    # Laurent and Massart's bound on the largest of n chi-squares.
    rarity = np.log(100.0 * n)
    least, cuts, pending = p + 2 * np.sqrt(p * rarity) + 2 * rarity, [], [(0, n)]
    while pending:
        start, stop = pending.pop()
        size, left = stop - start, np.arange(_SHORTEST_RUN, stop - start - _SHORTEST_RUN + 1)
        if not len(left):
            continue
        bridge = sums[start + left] - sums[start] - np.outer(left / size, sums[stop] - sums[start])
        gains = np.einsum("ij,ij->i", bridge, bridge) * size / (left * (size - left))
        if gains.max() > least:
            cuts.append(start + int(left[gains.argmax()]))
            pending += [(start, cuts[-1]), (cuts[-1], stop)]
    return cuts


def _lagged(centred: Floats) -> float:
    return float(np.vdot(centred[1:], centred[:-1]))


def _are_level(values: Floats, runs: Indices) -> bool:
    """Tell whether rows of one run are as far apart at a lag of 4 as at 1, which they are not along a drift."""
    near, far = (np.square(values[lag:] - values[:-lag])[runs[lag:] == runs[:-lag]].mean() for lag in (1, 4))
    return bool(far < _MOST_DRIFT * near)


def _are_sudden(values: Floats, runs: Indices, means: Floats) -> bool:
    """Tell whether steps beat a smooth trend by the BIC, along the line on which the runs differ most."""
    from scipy.special import ndtri

    n, line = len(values), np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[2][0]
    scores, places = values @ line, (np.arange(n) + 0.5) / n
    smooth = np.column_stack([np.vander(places, 3), ndtri(places)])  # the last is the shape of a sorted score
    trend, steps = smooth @ np.linalg.lstsq(smooth, scores)[0], (means @ line)[runs]
    gain = n * np.log(np.square(scores - trend).sum() / np.square(scores - steps).sum())
    return bool(gain > 2 * runs[-1] * np.log(n))
