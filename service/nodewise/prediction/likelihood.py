"""The maximum-likelihood normal model with a graph's zeros, from rows with gaps (Dempster, Laird and Rubin 1977).

The nodes' columns come first. Those of covariates and of hidden causes follow, and are joined to all others.
"""

import numpy as np

from nodewise.arrays import Floats, Mask
from nodewise.estimation.models.gaussian.dempster import precision_with_zeros
from nodewise.prediction.normal import Normal
from nodewise.runtime.chunks import slices
from nodewise.runtime.pool import Pool

_MOST_ROUNDS, _SETTLED = 30, 5e-3


def by_em(
    standard: Floats, weights: Floats, joined: Mask, nodes: int, hidden: int, pool: Pool
) -> tuple[Floats, Floats, Floats]:
    """Return the mean, the precision, and the centred rows with their gaps filled."""
    absent, (n, width) = np.isnan(standard), standard.shape
    gappy, filled, shares = np.flatnonzero(absent.any(axis=1)), np.nan_to_num(standard), weights / weights.sum()
    unknown, constant = absent.mean(axis=0), np.flatnonzero(np.fmax.reduce(np.abs(standard)) < 1e-3)
    if hidden:
        filled[:, -hidden:], unknown[-hidden:] = _principal_components(filled[:, :nodes], hidden)
    gap_sums, earlier = np.diag(n * unknown), np.full((width, width), np.inf)
    for _ in range(_MOST_ROUNDS):
        centre = shares @ filled
        weighted = (filled - centre) * np.sqrt(shares)[:, None]
        covariance = weighted.T @ weighted + gap_sums / n
        covariance[constant, constant] = 1.0
        precision = _precision(covariance, joined, nodes, n, pool)
        change = np.abs(covariance - earlier)[joined].max() * precision.diagonal().max() ** 0.5
        if not len(gappy) or change < _SETTLED:
            break
        normal, earlier, gap_sums = Normal.of(precision), covariance, np.zeros((width, width))
        for part in slices(len(gappy), max(10**9 // width**3, 1)):
            pool.check()
            filled[gappy[part]] = centre + normal.given(standard[gappy[part]] - centre, gap_sums).filled
    return centre, precision, filled - centre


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
