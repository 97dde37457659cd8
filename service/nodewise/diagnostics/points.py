"""The points of a node's residual plot and Q-Q plot."""

from collections.abc import Sequence

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.diagnostics.case import Case
from nodewise.diagnostics.residuals import fitted_coefficients
from nodewise.estimation.data.moments import reciprocal
from nodewise.schemas.diagnostics import ResidualPoints

_MOST_POINTS = 1_000
_KEPT_AT_EACH_END = 50


def residual_points(case: Case, nodes: Sequence[int]) -> dict[str, ResidualPoints]:
    sample, coefficients = case.network.sample, fitted_coefficients(case.network)
    likelihoods = case.network.likelihoods(case.pool.silent())
    factors, points = reciprocal(sample.moments.sd), {}

    def standard(column: int) -> Floats:
        return (sample.values[:, column] - sample.moments.mean[column]) * factors[column]

    for node in dict.fromkeys(nodes):
        case.pool.check()
        if likelihoods is not None:
            points[case.names[node]] = _thinned(*likelihoods.plotted(node))
            continue
        fitted = np.zeros(len(sample.values))
        for entry in range(coefficients.indptr[node], coefficients.indptr[node + 1]):
            fitted += coefficients.values[entry] * standard(coefficients.indices[entry])
        residuals = standard(node) - fitted
        present, scale = ~np.isnan(residuals), sample.scales[node]
        points[case.names[node]] = _thinned(fitted[present] * scale, residuals[present] * scale)
    return points


def _thinned(fitted: Floats, residuals: Floats) -> ResidualPoints:
    from scipy.special import ndtri

    n, order = len(residuals), np.argsort(residuals)
    ranks, rows = _spaced(n, _MOST_POINTS), np.arange(n)
    if n > _MOST_POINTS:
        ends = _spaced(n, 2 * _KEPT_AT_EACH_END)
        rows = np.union1d(order[_spaced(n, _MOST_POINTS - len(ends))], np.argsort(fitted)[ends])
    return {
        "fitted": fitted[rows].tolist(),
        "residuals": residuals[rows].tolist(),
        "normal_quantiles": ndtri((ranks + 0.5) / n).tolist(),
        "sorted_residuals": residuals[order[ranks]].tolist(),
    }


def _spaced(n: int, count: int) -> Indices:
    """`count` of n ranks: all those at each end, and the others evenly between."""
    if n <= count:
        return np.arange(n)
    end = _KEPT_AT_EACH_END
    between = np.linspace(end, n - end, count - 2 * end, endpoint=False).astype(np.int64)
    return np.concatenate([np.arange(end), between, np.arange(n - end, n)])
