"""The maximum-likelihood normal model with a graph's zeros, from rows with gaps (Dempster, Laird and Rubin 1977).

The nodes' columns come first. Those of covariates and of hidden causes follow, and are joined to all others.
"""

from itertools import islice

import numpy as np

from nodewise.arrays import Floats, Mask
from nodewise.estimation.data.normal import em_iterates
from nodewise.estimation.models.gaussian.dempster import precision_with_zeros
from nodewise.runtime.pool import Pool

_MOST_ROUNDS, _SETTLED = 30, 5e-3


def by_em(
    standard: Floats, weights: Floats, joined: Mask, nodes: int, hidden: int, pool: Pool
) -> tuple[Floats, Floats, Floats]:
    """Return the mean, the precision, and the centred rows with their gaps filled."""
    (n, width), constant = standard.shape, np.flatnonzero(np.fmax.reduce(np.abs(standard)) < 1e-3)
    start = _principal_components(np.nan_to_num(standard[:, :nodes]), hidden) if hidden else None

    def precision_of(covariance: Floats) -> Floats:
        covariance[constant, constant] = 1.0
        return _precision(covariance, joined, nodes, n, pool)

    earlier, rounds = np.full((width, width), np.inf), _MOST_ROUNDS if np.isnan(standard).any() else 1
    for now in islice(em_iterates(standard, weights, precision_of, pool, start), rounds):
        if np.abs(now.covariance - earlier)[joined].max() * now.precision.diagonal().max() ** 0.5 < _SETTLED:
            break
        earlier = now.covariance
    return now.mean, now.precision, now.filled - now.mean


def _principal_components(rows: Floats, count: int) -> tuple[Floats, Floats]:
    """Return a first guess at the hidden causes, and the variance of its error (Tipping and Bishop 1999)."""
    variances, directions = np.linalg.eigh(rows.T @ rows / len(rows))
    largest = np.maximum(variances[-count:], 1e-6)
    errors = np.clip(variances[:-count].mean() / largest, 1e-6, 1.0)
    return rows @ directions[:, -count:] * np.sqrt((1 - errors) / largest), errors


def _precision(covariance: Floats, joined: Mask, nodes: int, n: int, pool: Pool) -> Floats:
    """The graph is that of what the later columns leave of the nodes."""
    own = np.linalg.inv(covariance[nodes:, nodes:] + 1e-6 * np.eye(len(covariance) - nodes))
    slopes = covariance[:nodes, nodes:] @ own
    left = covariance[:nodes, :nodes] - slopes @ covariance[nodes:, :nodes] + 1e-8 * np.eye(nodes)
    graph = joined[:nodes, :nodes] & ~np.eye(nodes, dtype=bool)
    inner = precision_with_zeros(left, graph, n - len(own), pool, 1e-6)
    across = -inner @ slopes
    precision = np.block([[inner, across], [across.T, own - slopes.T @ across]])
    return (precision + precision.T) / 2
