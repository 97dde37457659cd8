"""Correlations of data with missing cells: pairwise, or by Gaussian maximum likelihood."""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.errors import InputError, option_error
from nodewise.estimation.cholesky import DEPENDENT
from nodewise.estimation.data.collinearity import Sources
from nodewise.estimation.data.definiteness import is_positive_definite, positive_semi_definite
from nodewise.estimation.data.moments import Moments, normalised, reciprocal
from nodewise.estimation.data.rows import GapMethod, Rows
from nodewise.runtime.compiled import kernel
from nodewise.runtime.pool import Pool

_LEAST_OVERLAP = 3
_OVERLAP_TO_CALL_A_COPY = 10
_MOST_ROUNDS = 1000
_SETTLED = 1e-6
_ROWS_PER_COLUMN_TO_TRUST = 10


class TooFewSharedRows(InputError):
    """Two columns, known here by position, are hardly ever present together."""

    def __init__(self, first: int, second: int, rows: int) -> None:
        self.columns, self.rows = (first, second), rows
        super().__init__(f"Columns {first + 1} and {second + 1} are present together in only {rows} rows.")


@dataclass(frozen=True)
class Incomplete:
    moments: Moments
    correlation: Floats
    overlaps: Floats
    """The number of rows that each pair shares."""
    node_n: Floats
    """Each node's effective n: the harmonic mean of its overlaps."""
    collinear: Sources
    shrinkage: float
    """The factor by which the repair of a pairwise matrix has shrunk its squared correlations."""


def estimate_incomplete(rows: Rows, method: GapMethod, collinear: Sources, pool: Pool) -> Incomplete:
    """Collinear and isolated columns, and copies found here, are left uncorrelated with the rest."""
    values, isolated, present = rows.values, rows.isolated, ~np.isnan(rows.values)
    moments, scores = _standardised(values, present)
    correlation, overlaps = _pairwise(scores, present.astype(np.float64))
    collinear = _copies(correlation, overlaps) | collinear
    usable = moments.sd > 0
    usable[[*collinear, *isolated]] = False
    among, shrinkage = np.ix_(usable, usable), 1.0
    result, node_n = np.diag((moments.sd > 0).astype(np.float64)), np.maximum(overlaps.diagonal(), 1.0)
    if usable.sum() > 1:
        _check_overlaps(overlaps[among], np.flatnonzero(usable))
        inverse = 1 / overlaps[among]
        node_n[usable] = (usable.sum() - 1) / (inverse.sum(axis=1) - inverse.diagonal())
        if method == "pairwise":
            result[among] = positive_semi_definite(correlation[among], definite=True)[0]
            after, before = (np.square(np.triu(matrix[among], 1)).sum() + 1e-12 for matrix in (result, correlation))
            shrinkage = float(after / before)
        else:
            centre, covariance = _maximum_likelihood(
                scores[:, usable].copy(), ~present[:, usable].copy(), correlation[among], pool
            )
            norms, result[among] = normalised(covariance)
            moments.mean[usable] += centre * moments.sd[usable]
            moments.sd[usable] *= norms
    return Incomplete(moments, result, overlaps, node_n, collinear, shrinkage)


def _standardised(values: Floats, present: Mask) -> tuple[Moments, Floats]:
    """By each column's own cells, with 0 for the missing ones."""
    counts = np.maximum(present.sum(axis=0), 1)
    origin = np.nan_to_num(values[present.argmax(axis=0), np.arange(values.shape[1])])
    scores = np.where(present, values - origin, 0.0)
    spread = np.abs(scores).max(axis=0)
    spread[spread <= 8 * np.spacing(np.abs(origin)) + 1e-300] = 0.0
    scores *= reciprocal(spread)
    centre = scores.sum(axis=0) / counts
    scores -= centre * present
    sd = np.sqrt(np.einsum("ij,ij->j", scores, scores) / counts)
    scores *= reciprocal(sd)
    return Moments(origin + centre * spread, sd * spread), scores


def _pairwise(scores: Floats, present: Floats) -> tuple[Floats, Floats]:
    """Each pair's correlation over the rows that it shares, and their number."""
    overlaps = present.T @ present
    rows = np.maximum(overlaps, 1)
    means = scores.T @ present / rows
    variances = (scores**2).T @ present / rows - means**2
    variances[variances < 1e-12] = np.inf  # constant where the other is present: no correlation
    correlation = (scores.T @ scores / rows - means * means.T) / np.sqrt(variances * variances.T)
    return np.clip(correlation, -1.0, 1.0), overlaps


def _copies(correlation: Floats, overlaps: Floats) -> Sources:
    same = np.tril((1 - correlation**2 < DEPENDENT) & (overlaps >= _OVERLAP_TO_CALL_A_COPY), -1)
    return {column: (int(same[column].argmax()),) for column in np.flatnonzero(same.any(axis=1)).tolist()}


def _check_overlaps(overlaps: Floats, columns: Indices) -> None:
    first, second = np.unravel_index((overlaps + np.eye(len(overlaps))).argmin(), overlaps.shape)
    if overlaps[first, second] < _LEAST_OVERLAP:
        raise TooFewSharedRows(int(columns[first]), int(columns[second]), int(overlaps[first, second]))


def _maximum_likelihood(scores: Floats, absent: Mask, pairwise: Floats, pool: Pool) -> tuple[Floats, Floats]:
    """Run EM (Dempster, Laird and Rubin 1977).

    Given its other cells, a row's missing ones have covariance W_mm^-1 and mean -W_mm^-1 W_mo x_o.
    """
    n, p = scores.shape
    if n <= p:
        raise option_error(
            "missing", f"missing=em needs more rows than columns, not {n:,} and {p:,}. Use missing=pairwise."
        )
    # Where few rows are complete, the likelihood has no bound, and unless n is far above p, EM runs off.
    unbounded = np.count_nonzero(~absent.any(axis=1)) <= p and n < _ROWS_PER_COLUMN_TO_TRUST * p
    prior = max(p / 10, 2) * unbounded * np.diag(1 - np.square(pairwise - np.eye(p)).max(axis=1))
    centre, covariance = np.zeros(p), np.eye(p)
    for _ in range(_MOST_ROUNDS):
        pool.check()
        if not is_positive_definite(covariance, least_pivot=1e-8):
            break
        precision = np.asarray(np.linalg.inv(covariance), np.float64)
        filled = np.where(absent, 0.0, scores - centre)
        doubt = _fill(filled, filled @ precision, absent, precision)
        shift = filled.mean(axis=0)
        previous, covariance = covariance, (filled.T @ filled + doubt + prior) / n - np.outer(shift, shift)
        centre += shift
        # Measured against the precision, so that a slow collapse towards a singular matrix is not "settled".
        if np.abs((covariance - previous) @ precision).max() < _SETTLED:
            return centre, covariance
    raise option_error(
        "missing",
        f"missing=em finds no maximum of the likelihood: {n:,} rows with this many gaps are too few for {p:,} columns, "
        "or some columns are combinations of others. Use missing=pairwise.",
    )


@kernel
def _fill(rows: Floats, pulls: Floats, absent: Mask, precision: Floats) -> Floats:
    """Put expectations in the gaps, and return the sum of their conditional covariances."""
    doubt, gaps = np.zeros(precision.shape), np.empty(len(precision), np.int64)
    for row in range(len(rows)):
        count = 0
        for column in range(len(precision)):
            if absent[row, column]:
                gaps[count] = column
                count += 1
        if count == 0:
            continue
        block = np.empty((count, count))
        for a in range(count):
            for b in range(count):
                block[a, b] = precision[gaps[a], gaps[b]]
        inverse = np.linalg.inv(block)
        for a in range(count):
            for b in range(count):
                rows[row, gaps[a]] -= inverse[a, b] * pulls[row, gaps[b]]
                doubt[gaps[a], gaps[b]] += inverse[a, b]
    return doubt
