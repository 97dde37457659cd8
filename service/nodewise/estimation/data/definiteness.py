"""Whether some data could have a given correlation matrix, and the nearest that some could."""

import numpy as np

from nodewise.arrays import Floats
from nodewise.estimation.data.moments import normalised


def positive_semi_definite(correlation: Floats, definite: bool = False) -> tuple[Floats, float]:
    """The nearest such matrix, rescaled to a unit diagonal, and the least eigenvalue if it was negative.

    A negative eigenvalue shows that the entries are uncertain by about its size. With `definite`, none is
    left smaller than that, since a zero would pass for an exact relation between the columns.
    """
    if is_positive_definite(correlation + 1e-12 * np.eye(len(correlation))):
        return correlation, 0.0
    values, vectors = np.linalg.eigh(correlation)
    floor = np.clip(-values[0], 1e-6, 0.1) if definite else 0.0
    root = vectors * np.sqrt(np.maximum(values, floor)) * (correlation.diagonal() > 0)[:, None]
    return normalised(root @ root.T)[1], float(values[0])


def is_positive_definite(matrix: Floats, least_pivot: float = 0.0) -> bool:
    """A pivot is the variance that earlier columns leave of a column."""
    try:
        return bool(np.linalg.cholesky(matrix).diagonal().min(initial=np.inf) ** 2 >= least_pivot)
    except np.linalg.LinAlgError:
        return False
