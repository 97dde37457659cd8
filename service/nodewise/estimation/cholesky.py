"""The Cholesky factorisation of a small matrix, and solutions by it, for use inside kernels."""

import numpy as np

from nodewise.arrays import Floats
from nodewise.runtime.compiled import step

DEPENDENT = 1e-10
"""A column with a smaller share of its variance unexplained is a linear combination of the others."""


@step
def factorise(matrix: Floats, size: int, tolerance: float) -> None:
    """Replace the lower triangle of the leading block by its Cholesky factor.

    A column whose pivot is under `tolerance` times its diagonal entry gets an infinite pivot, which removes it from
    every solution.
    """
    for i in range(size):
        row = matrix[i]
        for j in range(i + 1):
            other, left = matrix[j], row[j]
            for k in range(j):
                left -= row[k] * other[k]
            if j < i:
                row[j] = left / other[j]
            else:
                row[j] = np.sqrt(left) if left > tolerance * row[j] and left > 0 else np.inf


@step
def solve(factor: Floats, size: int, vector: Floats) -> None:
    """Multiply the vector, in place, by the inverse of the block that has this factor."""
    for a in range(size):
        left = vector[a]
        for k in range(a):
            left -= factor[a, k] * vector[k]
        vector[a] = left / factor[a, a]
    for a in range(size - 1, -1, -1):
        found = vector[a] = vector[a] / factor[a, a]
        for k in range(a):
            vector[k] -= factor[a, k] * found
