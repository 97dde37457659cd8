"""A Cholesky factorisation that passes over dependent columns, where LAPACK's would stop or reorder them.

It goes in panels of rows, so that most of its work is matrix products on the pool and it can be cancelled.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.moments import SECONDS_PER_PRODUCT
from nodewise.runtime.compiled import kernel
from nodewise.runtime.pool import Pool

_PANEL = 64


def dependent_columns(upper: NDArray[Any], least_pivot: float, pool: Pool) -> Iterator[int]:
    """Overwrite the upper triangle with its factor, and yield each column whose pivot is under `least_pivot`.

    A pivot is the variance that earlier columns leave of a column. A dependent column's row becomes 0.
    """
    for start in range(0, len(upper), _PANEL):
        if start:
            _subtract_earlier_rows(upper, start, pool)
        yield from _factor_panel(upper, start, least_pivot).tolist()


def _subtract_earlier_rows(upper: NDArray[Any], start: int, pool: Pool) -> None:
    panel, earlier = upper[start : start + _PANEL, start:], upper[:start, start:]

    def subtract(left: int, right: int) -> None:
        panel[:, left:right] -= earlier[:, :_PANEL].T @ earlier[:, left:right]

    pool.over_nodes(subtract, panel.shape[1], panel.size * start * upper.itemsize / 8 * SECONDS_PER_PRODUCT)


@kernel
def _factor_panel(upper: NDArray[Any], start: int, least_pivot: float) -> Indices:
    dependent, count = np.empty(_PANEL, np.int64), 0
    for i in range(start, min(start + _PANEL, len(upper))):
        row = upper[i, i:]
        for t in range(start, i):
            earlier, weight = upper[t, i:], upper[t, i]
            for j in range(len(row)):
                row[j] -= weight * earlier[j]
        factor = 1 / np.sqrt(row[0]) if row[0] >= least_pivot else 0.0
        for j in range(len(row)):
            row[j] *= factor
        dependent[count] = i
        count += factor == 0
    return dependent[:count]


@kernel
def weights_of(upper: NDArray[Any], column: int) -> Floats:
    """The regression of a dependent column on the columns before it, from the factor."""
    weights = np.zeros(column)
    for i in range(column - 1, -1, -1):
        row, later, total = upper[i, i + 1 : column], weights[i + 1 :], upper[i, column]
        for t in range(len(row)):
            total -= row[t] * later[t]
        weights[i] = total / upper[i, i] if upper[i, i] else 0.0
    return weights
