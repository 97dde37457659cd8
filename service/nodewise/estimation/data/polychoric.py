"""Correlations of the normal variables behind some columns, for `polychoric=true`.

They are polychoric between two columns with levels (Olsson 1979) and polyserial beside a continuous one (Olsson,
Drasgow and Dorans 1982). Both are two-step estimates: thresholds from each column's own cells, then each pair's
likelihood. Censored columns, and rows that are adjusted or weighted, have no table of counts, and get the moment
estimates of `latent`.
"""

import math
from statistics import NormalDist

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.data.latent import LatentScale, latent_correlations
from nodewise.estimation.data.moments import Moments, reciprocal
from nodewise.estimation.data.rows import Rows
from nodewise.runtime.compiled import kernel
from nodewise.runtime.pool import Pool

MOST_WHOLE_LEVELS = 7
"""A column of numbers with up to so many values is cut into levels, as in qgraph's cor_auto."""

_POINTS, _WEIGHTS = np.polynomial.legendre.leggauss(20)
_FAR = 9.0
"""Stands for the thresholds at either infinity."""
_LARGEST = 0.999  # a correlation of 1 would make the matrix singular
_SETTLED = 1e-6


def polychoric_correlations(
    rows: Rows, moments: Moments, usable: Mask, plain: Floats, pool: Pool
) -> tuple[Floats, Floats]:
    """Return the latent correlations in place of the `plain` ones of the usable columns, and their reliabilities."""
    nodes, margins = np.flatnonzero(usable), rows.measured_margins()
    is_latent = np.isin(nodes, list(rows.latent))
    margins = margins.take(nodes).only(is_latent)
    scale = LatentScale.of(margins, None if rows.margins is None else moments.sd[nodes])
    latent, reliabilities = latent_correlations(scale, plain), scale.reliabilities
    if rows.margins is not None or rows.weights is not None:
        return latent, reliabilities
    cells, cuts = ((rows.values - moments.mean) * reciprocal(moments.sd)).T[nodes], [np.empty(0)] * len(nodes)
    for place in np.flatnonzero(is_latent).tolist():
        if (cut := _cut(rows.original[:, nodes[place]], rows.of_type("continuous")[nodes[place]])) is not None:
            cells[place], cuts[place], reliabilities[place] = cut
    counts = np.array(list(map(len, cuts)))
    starts, thresholds, counted = (
        np.append(0, counts.cumsum()),
        np.concatenate([np.empty(0), *cuts]),
        ~is_latent | (counts > 0),
    )
    latent = np.where(np.outer(counted, counted), plain, latent)

    def fill(start: int, stop: int) -> None:
        _correlate(cells, starts, thresholds, counted, latent, start, stop)

    pool.over_nodes(fill, len(nodes), len(nodes) ** 2 * (2e-5 + len(rows) * 2e-9))
    return np.tril(latent) + np.tril(latent, -1).T, reliabilities


def _cut(column: Floats, is_continuous: bool) -> tuple[Floats, Floats, float] | None:
    """Return each cell's place among the levels, their thresholds, and the share of variance that the levels keep."""
    places, present = np.full(len(column), np.nan), ~np.isnan(column)
    _, places[present], counts = np.unique(column[present], return_inverse=True, return_counts=True)
    if is_continuous and len(counts) > MOST_WHOLE_LEVELS:
        return None
    shares = counts / counts.sum()
    thresholds = np.array([-_FAR, *map(NormalDist().inv_cdf, shares.cumsum()[:-1]), _FAR])
    return places, thresholds, float((np.diff(np.exp(-(thresholds**2) / 2)) ** 2 / shares).sum() / (2 * np.pi))


@kernel
def _correlate(
    cells: Floats, starts: Indices, thresholds: Floats, counted: Mask, matrix: Floats, first: int, last: int
) -> None:
    """Overwrite these rows of the lower triangle, whose plain correlations are where the search starts."""
    for j in range(first, last):
        for k in range(j):
            one, other = (j, k) if starts[j + 1] > starts[j] else (k, j)
            a, b = thresholds[starts[one] : starts[one + 1]], thresholds[starts[other] : starts[other + 1]]
            if len(a) and counted[j] and counted[k]:
                table = _table(cells[one], cells[other], len(a) - 1, len(b) - 1) if len(b) else cells[:0]
                matrix[j, k] = _most_likely(cells[one], cells[other], table, a, b, matrix[j, k])


@kernel
def _table(first: Floats, second: Floats, rows: int, columns: int) -> Floats:
    """An empty cell of a 2 x 2 table would give a correlation of 1, so it gets half a row, as in lavaan."""
    table = np.zeros((rows, columns))
    for i in range(len(first)):
        if not np.isnan(first[i] + second[i]):
            table[int(first[i]), int(second[i])] += 1
    if rows == columns == 2 and (table[0, 0] * table[1, 1] == 0) != (table[0, 1] * table[1, 0] == 0):
        shift = 0.5 if table[0, 0] * table[1, 1] == 0 else -0.5
        for i in range(4):
            table[i // 2, i % 2] += shift if i in (0, 3) else -shift
    return table


@kernel
def _most_likely(first: Floats, second: Floats, table: Floats, a: Floats, b: Floats, start: float) -> float:
    """Find the root of the likelihood's slope by scoring and then by secants, within a bracket that shrinks."""
    low, high, rho = -_LARGEST, _LARGEST, min(max(start, -0.95), 0.95)
    last, last_slope = np.nan, np.nan
    for _ in range(60):
        slope, information = _polychoric(table, a, b, rho) if len(b) else _polyserial(first, second, a, rho)
        if not information > 0:
            break
        bend = (last_slope - slope) / (rho - last)
        step = slope / (bend if bend > 0 else information)
        low, high = (rho, high) if slope > 0 else (low, rho)
        last, last_slope, rho = rho, slope, rho + step if low <= rho + step <= high else (low + high) / 2
        if abs(rho - last) < _SETTLED:
            break
    return rho


@kernel
def _polychoric(table: Floats, a: Floats, b: Floats, rho: float) -> tuple[float, float]:
    """Return the slope and the information. The distribution function is the integral of the density over rho."""
    below, density, angle = np.zeros((len(a), len(b))), np.zeros((len(a), len(b))), math.asin(rho)
    for i in range(len(a)):
        for j in range(len(b)):
            below[i, j] = _normal(a[i]) * _normal(b[j])
    for point in range(len(_POINTS) + 1):
        sine = math.sin(angle * (_POINTS[point] + 1) / 2) if point < len(_POINTS) else rho
        for i in range(1, len(a) - 1):
            for j in range(1, len(b) - 1):
                height = math.exp((a[i] * b[j] * sine - (a[i] ** 2 + b[j] ** 2) / 2) / (1 - sine**2)) / (2 * np.pi)
                if point < len(_POINTS):
                    below[i, j] += height * _WEIGHTS[point] * angle / 2
                else:
                    density[i, j] = height / math.sqrt(1 - rho * rho)
    slope = information = 0.0
    for i in range(len(a) - 1):
        for j in range(len(b) - 1):
            chance = below[i + 1, j + 1] - below[i, j + 1] - below[i + 1, j] + below[i, j]
            change = density[i + 1, j + 1] - density[i, j + 1] - density[i + 1, j] + density[i, j]
            ratio = _ratio(change, chance, rho)
            slope, information = slope + table[i, j] * ratio, information + table[i, j] * ratio * ratio
    return slope, information


@kernel
def _polyserial(places: Floats, values: Floats, a: Floats, rho: float) -> tuple[float, float]:
    slope, information, spread = 0.0, 0.0, math.sqrt(1 - rho * rho)
    for i in range(len(places)):
        if not np.isnan(places[i] + values[i]):
            chance = change = 0.0
            for side in range(2):
                threshold, sign = a[int(places[i]) + side], 2 * side - 1
                z = (threshold - rho * values[i]) / spread
                chance += sign * _normal(z)
                change += sign * math.exp(-z * z / 2) * (threshold * rho - values[i])
            ratio = _ratio(change / (math.sqrt(2 * np.pi) * spread**3), chance, rho)
            slope, information = slope + ratio, information + ratio * ratio
    return slope, information


@kernel
def _ratio(change: float, chance: float, rho: float) -> float:
    """A chance that is lost in rounding falls steeply as rho leaves 0."""
    return change / chance if chance > 1e-13 else -60 * rho / (1 - rho * rho)


@kernel
def _normal(z: float) -> float:
    return math.erfc(-z / math.sqrt(2)) / 2
