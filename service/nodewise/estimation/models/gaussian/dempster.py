"""The maximum-likelihood precision matrix with a graph's zeros (Dempster 1972), which is positive definite.

Its inverse W agrees with the correlation matrix on the diagonal and the edges. Each node in turn is regressed on its
neighbours under W, and its row of W is replaced by what that regression implies (Hastie, Tibshirani and Friedman 2009,
algorithm 17.1).
"""

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.cholesky import factorise, solve
from nodewise.estimation.data.moments import is_positive_definite
from nodewise.estimation.sparse import offsets
from nodewise.runtime.compiled import kernel
from nodewise.runtime.pool import Pool

_LEAST_RIDGE, _RIDGE = 1e-10, 0.05
"""The least keeps exact combinations invertible. The other bounds the precision of a graph too dense for its rows."""
_MOST_SWEEPS, _MOST_PRODUCTS, _PRODUCTS_AT_ONCE = 2000, 3e10, 2e8
"""Sweeps that have not converged stop after so many multiplications, which take some tens of seconds."""


def precision_with_zeros(correlation: Floats, graph: Mask, n: float, pool: Pool, tolerance: float = 1e-9) -> Floats:
    """`graph` is symmetric with an empty diagonal, and `correlation` is positive semi-definite.

    Where a node has more neighbours than half the n observations, the likelihood may have no maximum, and a ridge is
    added to the correlations. The sweeps end when no entry of W moves by `tolerance` times the least residual variance.
    """
    p, degrees = len(graph), graph.sum(axis=1)
    target = correlation + np.eye(p) * (_RIDGE if degrees.max() > n / 2 else _LEAST_RIDGE)
    precision = np.linalg.inv(target) if degrees.min() == p - 1 else _swept(target, graph, tolerance, pool)
    precision = (precision + precision.T) / 2
    if not is_positive_definite(precision):
        # Only sweeps that ran out of time leave this to do.
        least, *_, largest = np.linalg.eigvalsh(precision)
        precision += np.eye(p) * (2 * abs(least) + 1e-12 * largest)
    return precision


def _swept(target: Floats, graph: Mask, tolerance: float, pool: Pool) -> Floats:
    p, degrees = len(graph), graph.sum(axis=1)
    indptr, (rows, neighbours) = offsets(degrees), np.nonzero(graph)
    implied, slopes, variances = target.copy(), np.zeros(len(rows)), np.ones(p)
    products, neighbours = float(np.sum(degrees**3 / 6 + (degrees + 4.0) * p)), neighbours.copy()
    parts = np.array_split(np.arange(p), min(int(products / _PRODUCTS_AT_ONCE) + 1, p))
    for _ in range(int(np.clip(_MOST_PRODUCTS / products, 3, _MOST_SWEEPS))):
        change = 0.0
        for nodes in parts:
            pool.check()
            change = max(change, _sweep(target, implied, indptr, neighbours, nodes, slopes, variances))
        if change <= max(tolerance * variances.min(), 1e-14):
            break
    precision = np.diag(1 / variances)
    precision[rows, neighbours] = -slopes / variances[rows]
    return precision


@kernel
def _sweep(
    target: Floats, implied: Floats, indptr: Indices, indices: Indices, nodes: Indices, slopes: Floats, left: Floats
) -> float:
    """Update these nodes' slopes, the variances that those leave and `implied`, whose largest change is returned."""
    change, row = 0.0, np.empty(len(target))
    for node in nodes:
        near, own = indices[indptr[node] : indptr[node + 1]], slopes[indptr[node] : indptr[node + 1]]
        block = np.empty((len(near), len(near)))
        for a in range(len(near)):
            own[a] = target[node, near[a]]
            for b in range(a + 1):
                block[a, b] = implied[near[a], near[b]]
        factorise(block, len(near), 0.0)
        solve(block, len(near), own)
        variance = target[node, node]
        for other in range(len(row)):
            row[other] = 0.0
        for a in range(len(near)):
            slope, source = own[a], implied[near[a]]
            variance -= slope * target[node, near[a]]
            for other in range(len(row)):
                row[other] += slope * source[other]
        row[node], left[node] = target[node, node], max(variance, _LEAST_RIDGE)
        for other in range(len(row)):
            change = max(change, abs(row[other] - implied[node, other]))
            implied[node, other] = implied[other, node] = row[other]
    return change
