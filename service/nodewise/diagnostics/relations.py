"""What a linear fit leaves behind: how each residual, and its size, goes with other things."""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices, Mask, Singles
from nodewise.diagnostics.shapes import Shapes
from nodewise.estimation.data.moments import SECONDS_PER_PRODUCT
from nodewise.estimation.sparse import Sparse
from nodewise.runtime.compiled import kernel, step
from nodewise.runtime.pool import Pool

MOST_NEIGHBOURS_TRIED = 12
_NODES_PER_TILE = 512


@dataclass(frozen=True)
class Relations:
    """Correlations between tamed vectors, one for each node."""

    curvature: Floats
    """Of the residual with the square of the fitted value."""
    variance_trend: Floats
    """Of the residual's size with the fitted value."""
    unevenness: Floats
    """The largest, in absolute terms, of the residual's size with the fitted value, a neighbour or their sizes."""
    variance_drift: Floats
    """Of the residual's size with the order of the rows."""
    with_square: Floats
    """Of the residual with the square of the other column that goes with it best."""
    squared: Indices
    """That column."""


def residuals_of(columns: Singles, coefficients: Sparse, pool: Pool, residuals: Singles) -> Singles:
    """Z - Z B', missing wherever the node or one of its neighbours is. Fills and returns `residuals`."""
    residuals[:] = columns
    seconds = len(coefficients.values) * columns.shape[1] * 1e-10
    pool.over_nodes(
        lambda start, stop: _subtract(columns, *coefficients, start, stop, residuals), len(columns), seconds
    )
    return residuals


def relations_of(
    columns: Shapes, residuals: Shapes, coefficients: Sparse, refitted: Mask, pool: Pool, squares: Singles
) -> Relations:
    """`squares` is room of the same shape as the columns."""
    p, n = columns.tamed.shape
    trends = np.zeros((4, p))
    weights = coefficients.values * columns.scale[coefficients.indices]
    arrays = (columns.standard, columns.tamed, residuals.standard, residuals.tamed, *coefficients[:2], weights)
    seconds = (4 * p + len(weights)) * n * 2e-10
    pool.silent().over_nodes(lambda start, stop: _relate(*arrays, refitted, start, stop, trends, squares), p, seconds)
    curvature, variance_trend, unevenness, variance_drift = trends
    best = _best_squares(residuals.tamed, squares, pool)
    return Relations(curvature, variance_trend, unevenness, variance_drift, *best)


def _best_squares(residuals: Singles, squares: Singles, pool: Pool) -> tuple[Floats, Indices]:
    """The p x p product, a few rows at a time. Where most columns take no part, as with targets, they are skipped."""
    p, n = squares.shape
    values, places = np.zeros(p), np.arange(p)
    if len(nodes := np.flatnonzero(residuals.any(axis=1) | squares.any(axis=1))) < p / 2:
        if len(nodes):
            values[nodes], among = _best_squares(residuals[nodes], squares[nodes], pool)
            places[nodes] = nodes[among]
        return values, places
    size = p if p < 200 else min(_NODES_PER_TILE, (p + 3) // 4, max(32, 2**33 // (p * n)))

    def fill(_: None, start: int) -> None:
        tile = residuals[start : start + size] @ squares.T
        tile.ravel()[start :: p + 1] = 0.0
        rows, highest, lowest = np.arange(len(tile)), tile.argmax(axis=1), tile.argmin(axis=1)
        best = np.where(tile[rows, highest] >= -tile[rows, lowest], highest, lowest)
        places[start : start + size], values[start : start + size] = best, tile[rows, best]

    list(pool.local().map(fill, None, range(0, p, size), p * p * (n / 4 + 5) * SECONDS_PER_PRODUCT))
    return values, places


@kernel
def _subtract(
    columns: Singles, indptr: Indices, indices: Indices, weights: Floats, start: int, stop: int, out: Singles
) -> None:
    """Take from each row of `out` its node's combination of `columns`."""
    for node in range(start, stop):
        target = out[node]
        for entry in range(indptr[node], indptr[node + 1]):
            weight, column = np.float32(weights[entry]), columns[indices[entry]]
            for i in range(len(target)):
                target[i] -= weight * column[i]


@kernel
def _relate(
    standard: Singles,
    columns: Singles,
    raw_residuals: Singles,
    residuals: Singles,
    indptr: Indices,
    indices: Indices,
    weights: Floats,
    refitted: Mask,
    start: int,
    stop: int,
    trends: Floats,
    squares: Singles,
) -> None:
    n = columns.shape[1]
    fitted, order, sizes = np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n, np.float32)
    for i in range(n):
        order[i] = i - (n - 1) / 2
    for node in range(start, stop):
        _square(standard[node], columns[node], squares[node])
        raw, residual, degree = raw_residuals[node], residuals[node], indptr[node + 1] - indptr[node]
        count = _centred_sizes(raw, residual, sizes)
        trends[3, node] = _against(raw, residual, sizes, count, order)[1]
        if degree == 0 or not refitted[node]:  # only least squares leaves a residual free of its predictors
            continue
        for i in range(n):
            fitted[i] = 0.0
        for entry in range(indptr[node], indptr[node + 1]):
            weight, neighbour = np.float32(weights[entry]), columns[indices[entry]]
            for i in range(n):
                fitted[i] += weight * neighbour[i]
            if 1 < degree <= MOST_NEIGHBOURS_TRIED:
                trends[2, node] = max(trends[2, node], _against(raw, residual, sizes, count, neighbour)[2])
        trends[0, node], trends[1, node], unevenness = _against(raw, residual, sizes, count, fitted)
        trends[2, node] = max(trends[2, node], unevenness)


@step
def _square(raw: Singles, z: Singles, out: Singles) -> None:
    """z^2 less its regression on z, of length 1, so that a linear link that the lasso left out is no curve."""
    count, squares, cubes, length = 0.0, 0.0, 0.0, 0.0
    for i in range(len(z)):
        count += 1.0 if raw[i] == raw[i] else 0.0
        squares += z[i] * z[i]
        cubes += z[i] * z[i] * z[i]
    mean = squares / count
    for i in range(len(z)):
        value = z[i] * (z[i] - cubes) - mean if raw[i] == raw[i] else 0.0
        out[i] = value
        length += value * value
    factor = np.float32(1.0 / np.sqrt(length) if length * count > 1e-6 else 0.0)  # two values have no curve
    for i in range(len(z)):
        out[i] *= factor


@step
def _centred_sizes(raw: Singles, residual: Singles, out: Singles) -> float:
    """|residual|, centred and of length 1. Returns the number of cells present."""
    count, total = 0.0, 0.0
    for i in range(len(raw)):
        count += 1.0 if raw[i] == raw[i] else 0.0
        total += abs(residual[i])
    mean = total / count
    left = 1.0 - total * mean
    factor = 1.0 / np.sqrt(left) if total > 0 and left > 1e-4 else 0.0
    for i in range(len(raw)):
        out[i] = (abs(residual[i]) - mean) * factor if raw[i] == raw[i] else 0.0
    return count


@step
def _against(raw: Singles, residual: Singles, sizes: Singles, count: float, x: Singles) -> tuple[float, float, float]:
    """The correlations of the residual with x^2 and of its size with x, and the larger of that with x or |x|."""
    total = size = squares = fourths = curve = trend = funnel = zero = np.float32(0.0)
    for i in range(len(x)):
        value = x[i] if raw[i] == raw[i] else zero
        total += value
        size += abs(value)
        squares += value * value
        fourths += value * value * value * value
        curve += residual[i] * value * value
        trend += sizes[i] * value
        funnel += sizes[i] * abs(value)
    slope = _scaled(trend, total, squares, count)
    return _scaled(curve, squares, fourths, count), slope, max(abs(slope), abs(_scaled(funnel, size, squares, count)))


@step
def _scaled(product: np.float32, total: np.float32, squares: np.float32, count: float) -> float:
    """A product with a centred vector of length 1, as a correlation; 0 if the other vector is constant."""
    spread = squares - total / count * total
    return product / np.sqrt(spread) if spread > 1e-3 * squares else 0.0
