"""A correlation or covariance matrix given by the user, checked and made ready."""

from collections.abc import Sequence

import numpy as np

from nodewise.arrays import Floats
from nodewise.errors import Fault, InputError
from nodewise.estimation.data.moments import Moments, normalised, positive_semi_definite
from nodewise.estimation.data.sample import Sample, from_correlation
from nodewise.estimation.design import Design
from nodewise.findings import quoted
from nodewise.runtime.pool import Pool

_COARSEST_DECIMALS = 2  # as papers print them
_FINEST_DECIMALS = 7


def from_covariance(matrix: Floats, names: Sequence[str], n: int, design: Design, pool: Pool) -> Sample:
    """Refuses a matrix that is not symmetric, or not positive semi-definite, beyond its own rounding."""
    variances = matrix.diagonal()
    _refuse_first(np.isnan(matrix), names, "is missing; a correlation or covariance matrix must be complete")
    _refuse_first(np.diag(variances < 0), names, "is negative, which a variance cannot be")
    _refuse_first((variances == 0)[:, None] & (matrix != 0), names, "is not 0 though the variance is")
    sd, correlation = normalised(np.array(matrix, order="C"))
    rounding = _rounding(matrix, sd)
    _refuse_first(
        np.abs(correlation - correlation.T) > 2.01 * rounding,
        names,
        "differs from its mirror image, so the matrix is not symmetric",
    )
    _refuse_first(
        np.abs(correlation) > 1 + 2.01 * rounding,
        names,
        "is a correlation beyond 1, so the matrix is not positive semi-definite",
    )
    correlation, least = positive_semi_definite((correlation + correlation.T) / 2)
    # Independent rounding errors of at most r move an eigenvalue by about 2 r sqrt(p / 3).
    if least < -2 * rounding * np.sqrt(len(sd)):
        raise InputError(
            f"The matrix is not positive semi-definite (its least eigenvalue is {least:.3g}, more than rounding "
            "explains), so no data has these correlations. Pairwise deletion often causes this: send the rows "
            "themselves, with missing=pairwise or missing=em."
        )
    return from_correlation(correlation, Moments(np.full(len(sd), np.nan), sd), n, design, pool)


def _rounding(matrix: Floats, sd: Floats) -> float:
    """Half a unit of the last decimal that the matrix was written with, as an error in a correlation."""
    corner = matrix[:50, :50]
    for decimals in range(_FINEST_DECIMALS):
        if np.abs(np.round(corner, decimals) - corner).max() < 1e-12 and sd.any():
            return min(0.5 * 10.0**-decimals / sd[sd > 0].min() ** 2, 0.5 * 10.0**-_COARSEST_DECIMALS)
    return 1e-6


def _refuse_first(wrong: np.ndarray, names: Sequence[str], problem: str) -> None:
    if wrong.any():
        row, column = divmod(int(wrong.argmax()), len(names))
        message = f"The entry for {quoted(names[row])} and {quoted(names[column])} {problem}."
        raise InputError(message, [Fault(message, column=names[column][:100])])
