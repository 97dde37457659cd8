"""Evidence from all the responses at once: seemingly unrelated regressions (Zellner 1962).

Where shocks are correlated, the other nodes' residuals explain part of a node's own, and its lagged predictors stand
out from less noise. For terms a and b, with responses j and predictors k, generalised least squares has the normal
equations K[j_a, j_b] G[k_a, k_b], where K is the precision of the shocks and G holds the predictors' correlations.
"""

from dataclasses import dataclass, replace

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.models.base import Refit
from nodewise.estimation.models.gaussian.dempster import precision_with_zeros
from nodewise.estimation.pairs import ends_of
from nodewise.estimation.sparse import from_entries
from nodewise.runtime.pool import SERIAL

_MOST_RESPONSES = 100
_MOST_COLUMNS = 300
_ROWS_PER_RESPONSE = 5
_LEAST_SCORE = 4.0
_RIDGE = 1e-8


@dataclass(frozen=True)
class JointFit:
    """One entry for each term."""

    z: Floats
    slopes: Floats
    """Between standardised columns."""
    variances: Floats
    """Of the slopes, times the number of rows."""


def suits(sample: Sample) -> bool:
    """Tell whether the precision of the shocks can be estimated well, and the equations solved quickly."""
    responses = np.count_nonzero(sample.design.regressed(sample.usable))
    small = 1 < responses <= _MOST_RESPONSES and sample.p <= _MOST_COLUMNS
    return bool(small and sample.effective_n >= _ROWS_PER_RESPONSE * responses and not sample.linked.any())


@dataclass(frozen=True)
class Joint:
    """For a sample whose predictors come before its responses. Terms are given by their keys."""

    sample: Sample
    gram: Floats
    responses: Indices

    @classmethod
    def of(cls, sample: Sample) -> "Joint":
        responses = np.flatnonzero(sample.design.regressed(sample.usable))
        return cls(sample, sample.gram.rows(np.arange(sample.p)), responses)

    def fit(self, fitted: Indices, tested: Indices) -> JointFit:
        """Judge each tested term given the fitted ones other than itself. The fitted keys ascend."""
        precision, neighbours = self._precision(fitted)
        rows = self._rows(tested, neighbours + len(fitted) / len(self.responses))
        inverse = _inverse(self._equations(precision, fitted, fitted))
        pulls = (self.gram @ precision).ravel()
        solution, across = inverse @ pulls[fitted], self._equations(precision, tested, fitted)
        own = precision.diagonal()[tested % self.sample.p]
        variances = 1 / np.maximum(own - np.einsum("ij,ij->i", across @ inverse, across), _RIDGE)
        slopes = (pulls[tested] - across @ solution) * variances
        _, among, places = np.intersect1d(tested, fitted, assume_unique=True, return_indices=True)
        slopes[among], variances[among] = solution[places], inverse.diagonal()[places]
        return JointFit(slopes * np.sqrt(rows / variances), slopes, variances)

    def refit(self, fitted: Indices, plain: Refit) -> tuple[Refit, Floats]:
        """Return `plain` with the joint slopes and their weights, and the share of each one's variance that is left."""
        joint, (sources, targets) = self.fit(fitted, fitted), ends_of(fitted, self.sample.p)
        variances = self._separately(fitted)[1] * np.maximum(plain.unexplained[targets], _RIDGE)
        slopes = from_entries(targets, sources, joint.slopes, self.sample.p)
        weights = joint.slopes / np.sqrt(joint.slopes**2 + variances)
        return replace(plain, coefficients=slopes, weights=weights), joint.variances / variances

    def _separately(self, fitted: Indices) -> tuple[Floats, Floats]:
        """Return each response's least squares, and their variances where the residual's is 1."""
        inverse = _inverse(self._equations(np.eye(self.sample.p), fitted, fitted))
        return inverse @ self.gram.ravel()[fitted], inverse.diagonal()

    def _precision(self, fitted: Indices) -> tuple[Floats, float]:
        """Return that of the shocks, with 0 for pairs within chance, and their mean number of neighbours."""
        p, responses, n = self.sample.p, self.responses, self.sample.effective_n
        filters, precision = np.eye(p), np.zeros((p, p))
        filters.ravel()[fitted] = -self._separately(fitted)[0]
        shocks = filters[:, responses].T @ self.gram @ filters[:, responses] + _RIDGE * np.eye(len(responses))
        full, units = _inverse(shocks), np.sqrt(np.outer(shocks.diagonal(), shocks.diagonal()))
        graph = full**2 / np.outer(full.diagonal(), full.diagonal()) * (n - len(responses)) > _LEAST_SCORE
        np.fill_diagonal(graph, False)
        precision[np.ix_(responses, responses)] = (
            precision_with_zeros(shocks / units, graph & graph.T, n, SERIAL, 1e-3) / units
        )
        return precision, float(graph.sum(axis=1).mean())

    def _equations(self, precision: Floats, first: Indices, second: Indices) -> Floats:
        (k, j), (m, i) = (ends_of(keys, self.sample.p) for keys in (first, second))
        return precision[j][:, i] * self.gram[k][:, m]

    def _rows(self, tested: Indices, used: float) -> Floats:
        sample = self.sample
        shared = np.ones(len(tested)) if sample.overlaps is None else sample.overlaps.ravel()[tested] / sample.n
        return np.maximum(sample.effective_n * shared - used - 1, 1.0)


def _inverse(matrix: Floats) -> Floats:
    return np.linalg.inv(matrix + _RIDGE * np.eye(len(matrix))).astype(np.float64, copy=False)
