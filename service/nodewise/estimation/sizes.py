"""A network's sizes in the units that users read."""

import numpy as np

from nodewise.arrays import Floats
from nodewise.estimation.network import Network
from nodewise.estimation.sparse import Sparse


def rescaled(coefficients: Sparse, scales: Floats) -> Sparse:
    """From standardised columns to columns with these standard deviations."""
    with np.errstate(over="ignore"):
        values = coefficients.values * (scales[coefficients.rows] / scales[coefficients.indices])
    return coefficients.with_values(np.clip(values, -1e308, 1e308))


def intercepts(network: Network) -> Floats:
    """Of the lasso fits, in the data's units."""
    moments, coefficients = network.sample.moments, network.lasso.coefficients
    predictors = coefficients.indices
    return moments.mean - moments.sd * coefficients.row_sums(
        coefficients.values * moments.mean[predictors] / moments.sd[predictors]
    )


def _corrected_unexplained(network: Network) -> Floats:
    """RSS / (n - k - 1) over the variance with divisor n."""
    refit, n = network.refit, network.sample.sizes
    terms = np.where(refit.refitted, refit.coefficients.counts, network.lasso.coefficients.counts)
    return refit.unexplained * n / np.maximum(n - terms - 1, 1)


def residual_variances(network: Network) -> Floats:
    """On the scale fitted."""
    return _corrected_unexplained(network) * network.sample.scales**2 * (network.sample.moments.sd > 0)


def r_squared(network: Network) -> Floats:
    """Adjusted for the terms fitted; 0 for an isolated node."""
    n = network.sample.sizes
    return np.where(network.refit.coefficients.counts > 0, 1 - _corrected_unexplained(network) * (n - 1) / n, 0.0)


def precision(network: Network) -> Floats:
    """W_jj = 1 / residual variance and W_jk = -b_jk W_jj, averaged with its transpose, on the scale fitted."""
    sample = network.sample
    diagonal = (sample.moments.sd > 0) / np.maximum(_corrected_unexplained(network), 1e-12)
    matrix = (np.eye(sample.p) - network.refit.coefficients.dense()) * diagonal[:, None]
    return (matrix + matrix.T) / 2 / np.outer(sample.scales, sample.scales)
