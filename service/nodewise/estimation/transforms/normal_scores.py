"""The nonparanormal transform (Liu, Lafferty and Wasserman 2009).

Normal scores for values that come later, from a few of a column's quantiles. The method is our own.
"""

from functools import lru_cache

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.runtime.chunks import slices
from nodewise.runtime.compiled import kernel
from nodewise.runtime.pool import SERIAL, Pool

_CELLS_PER_CHUNK = 2**17


def normal_scores(values: Floats, pool: Pool = SERIAL) -> Floats:
    """Return Phi^-1(rank / (n + 1)) in each column, with ties averaged and n the cells that are present."""
    from scipy.special import ndtri

    n, p = values.shape
    scores, table = np.empty((p, n)), _scores_of_half_ranks(n)

    def fill(_: None, part: slice) -> None:
        columns = scores[part]
        columns[:] = values[:, part].T
        gappy = _to_scores(columns, np.argsort(columns), table)
        if gappy.any():
            columns[gappy] = ndtri(columns[gappy])

    list(pool.local().map(fill, None, slices(p, max(_CELLS_PER_CHUNK // n, 8)), n * p * 3e-8))
    return scores.T


@lru_cache(maxsize=2)
def _scores_of_half_ranks(n: int) -> Floats:
    from scipy.special import ndtri

    return ndtri(np.arange(2 * n + 1) / 2 / (n + 1))


@kernel
def _to_scores(columns: Floats, orders: Indices, table: Floats) -> Mask:
    """Look a complete column's scores up. The others, which are returned, get only their quantiles."""
    gappy = np.zeros(len(columns), np.bool_)
    for j in range(len(columns)):
        column, order = columns[j], orders[j]
        present = len(column)
        while present and np.isnan(column[order[present - 1]]):  # NaN sorts last
            present -= 1
        start, gappy[j] = 0, present < len(column)
        while start < present:
            stop = start + 1
            while stop < present and column[order[stop]] == column[order[start]]:
                stop += 1
            for place in range(start, stop):
                column[order[place]] = (start + stop + 1) / 2 / (present + 1) if gappy[j] else table[start + stop + 1]
            start = stop
    return gappy


_MOST_KNOTS, _ROWS_PER_KNOT = 25, 8
_BEYOND = 2.5
"""The outermost quantiles have about so many rows beyond them."""
_FURTHER = np.array([0.5, 1.0, 1.5, 2.0])
_MOST_GROWTH = 1.0


def knots_of(column: Floats) -> tuple[Floats, Floats]:
    """Return ascending values and their normal scores, for quantiles whose scores are about evenly spaced.

    A tail that widens from one standard deviation to the next is taken to go on widening for two more.
    """
    from scipy.special import ndtr, ndtri

    ordered = np.sort(column[~np.isnan(column)])
    if not (n := len(ordered)) or ordered[0] == ordered[-1]:
        return ordered[:1] if n else np.zeros(1), np.zeros(1)
    reach = -ndtri(min(_BEYOND / n, 0.25))
    even = np.linspace(-reach, reach, int(np.clip(n // _ROWS_PER_KNOT, 3, _MOST_KNOTS)))
    values = np.unique(np.quantile(ordered, ndtr(even), method="hazen"))
    values = values if len(values) > 1 else ordered[[0, -1]]
    below, up_to = ordered.searchsorted(values), ordered.searchsorted(values, "right")
    scores, firsts = np.unique(ndtri((below + up_to + 1) / 2 / (n + 1)), return_index=True)
    values = values[firsts]
    if len(values) < 2:
        return ordered[[0, -1]], np.array([-reach, reach])
    low, high = _onwards(-values[::-1], -scores[::-1]), _onwards(values, scores)
    values, scores = np.hstack([-low[:, ::-1], [values, scores], high])
    values, firsts = np.unique(np.nan_to_num(values), return_index=True)
    return values, scores[firsts]


def _onwards(values: Floats, scores: Floats) -> Floats:
    """Return further values and scores beyond the last. The slope grows exponentially, or stays as it is."""
    step = min(1.2, (scores[-1] - scores[0]) / 2)
    inner, outer = np.diff(np.interp(scores[-1] - step * np.array([2, 1, 0]), scores, values))
    growth = np.clip(np.log(max(outer, 1e-300)) - np.log(max(inner, 1e-300)), 1e-3, _MOST_GROWTH * step) / step
    further = values[-1] + outer * np.expm1(growth * _FURTHER) / -np.expm1(-growth * step)
    return np.array([further, scores[-1] + _FURTHER])


@kernel
def interpolated(cells: Floats, columns: Indices, starts: Indices, knots: Floats, images: Floats) -> Floats:
    """Map each cell by the broken line through its column's knots and their images, which runs on at both ends."""
    mapped = np.empty(len(cells))
    for at in range(len(cells)):
        low, count, cell = starts[columns[at]], starts[columns[at] + 1] - starts[columns[at]] - 1, cells[at]
        if not count:
            mapped[at] = cell - knots[low] + images[low]
            continue
        while count > 1:
            half = count // 2
            low += half * (knots[low + half] <= cell)
            count -= half
        mapped[at] = images[low] + (cell - knots[low]) / (knots[low + 1] - knots[low]) * (images[low + 1] - images[low])
    return mapped
