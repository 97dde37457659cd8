"""Neighbourhood selection (Meinshausen and Buehlmann 2006): the lasso of each node on the others, and its loss on
held-out rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.data import gram
from nodewise.estimation.data.coding import Coding
from nodewise.estimation.data.gram import Gram
from nodewise.estimation.data.moments import Moments, normalised, reciprocal
from nodewise.estimation.data.sample import Sample, from_correlation, from_rows
from nodewise.estimation.graph.edges import Edges
from nodewise.estimation.models.base import Refit, Regressions
from nodewise.estimation.models.gaussian.refit import refit
from nodewise.estimation.models.gaussian.regressions import homotopy, lasso_path, restricted_lasso
from nodewise.estimation.models.gaussian.solver import gradient
from nodewise.runtime.compiled import kernel
from nodewise.runtime.pool import SERIAL, Pool


@dataclass(frozen=True)
class GaussianModel:
    sample: Sample

    @cached_property
    def coding(self) -> Coding:
        return Coding(self.sample.p, {})

    @property
    def linear(self) -> Sample:
        return self.sample

    @property
    def linked(self) -> Mask:
        return np.zeros(self.sample.p, bool)

    def on(self, sample: Sample, pool: Pool) -> "GaussianModel":
        return GaussianModel(sample)

    def largest_penalties(self) -> Floats:
        return homotopy(self.sample, 0.0, -1.0, SERIAL).ends

    def penalty_scales(self) -> Floats:
        return self.sample.scales

    def path(self, grid: Floats, pool: Pool) -> list[Regressions]:
        return lasso_path(self.sample, grid, pool)

    def restricted(self, edges: Edges, penalties: Floats, pool: Pool) -> Regressions:
        return restricted_lasso(self.sample, edges, penalties, pool)

    def refit(self, edges: Edges, stand_in_unexplained: Floats, pool: Pool) -> Refit:
        return refit(self.sample, edges, stand_in_unexplained, pool)

    def held_out_loss(self, held_out: Indices, grid: Floats, pool: Pool) -> Floats:
        """Return mean squared errors, as shares of each node's variance in the whole sample."""
        sample = self.sample
        training, test = split(sample, held_out, pool)
        errors = np.array([prediction_errors(test, *fit.coefficients) for fit in lasso_path(training, grid, pool)])
        ratios = np.divide(training.moments.sd, sample.moments.sd, out=np.zeros(sample.p), where=sample.usable)
        return errors * ratios**2


# Below this share of its variance, what subtraction leaves of a column has lost too many digits.
_LEAST_REMAINDER = 1e-4
_FURTHEST = 1e100
"""In training sd, so that a held-out cell's square stays finite."""


def split(sample: Sample, held_out: Indices, pool: Pool) -> tuple[Sample, Gram]:
    """The training sample, and the held-out rows' second moments in the training sample's standard units."""
    test = sample.values[held_out]
    training = _by_subtraction(sample, test, pool)
    if training is None:
        # The steps are not fitted again: held-out rows must be on the training rows' scale.
        training = from_rows(sample.rows.take(np.delete(np.arange(sample.n), held_out)), sample.design, pool)
    with np.errstate(over="ignore"):
        test = np.clip((test - training.moments.mean) * reciprocal(training.moments.sd), -_FURTHEST, _FURTHEST)
    if (weights := sample.rows.relative_weights) is not None:
        test *= np.sqrt(weights[held_out, None])
    if sample.gaps is not None:
        present = np.isfinite(test).astype(np.float64)
        test = np.nan_to_num(test)
        return training, gram.unscreened(exact=test.T @ test / np.maximum(present.T @ present, 1))
    test /= np.sqrt(len(test))
    if len(training.gram.exact) and len(test) > 50:
        return training, gram.unscreened(exact=test.T @ test)
    return training, gram.unscreened(columns=np.ascontiguousarray(test.T))


def _by_subtraction(sample: Sample, test: Floats, pool: Pool) -> Sample | None:
    """Take the held-out rows' cross products from those of all rows."""
    if sample.gaps is not None or sample.rows.weights is not None or not len(sample.gram.exact):
        return None
    mean, sd, n = sample.moments.mean, sample.moments.sd, sample.n - len(test)
    test = (test - mean) * reciprocal(sd)
    shift = -test.sum(axis=0) / n
    covariance = (sample.n * sample.gram.exact - test.T @ test) / n - np.outer(shift, shift)
    if (covariance.diagonal()[sd > 0] < _LEAST_REMAINDER).any():
        return None
    norms, correlation = normalised(covariance)
    moments = Moments(mean + shift * sd, norms * sd)
    return from_correlation(correlation, moments, n, sample.design, pool, sample.rows.isolated)


@kernel
def prediction_errors(test: Gram, indptr: Indices, indices: Indices, values: Floats) -> Floats:
    """Each node's mean squared residual on the held-out rows."""
    p = len(indptr) - 1
    errors, terms, products = np.empty(p), np.empty(p + 1, np.int64), np.empty(p + 1)
    column = np.empty(test.columns.shape[1])
    for node in range(p):
        members, coefficients = (
            indices[indptr[node] : indptr[node + 1]],
            values[indptr[node] : indptr[node + 1]],
        )
        terms[0] = node
        for i in range(len(members)):
            terms[i + 1] = members[i]
        gradient.exact(test, node, 1.0, members, coefficients, terms[: len(members) + 1], products, column)
        errors[node] = products[0]
        for i in range(len(members)):
            errors[node] -= coefficients[i] * products[i + 1]
    return errors
