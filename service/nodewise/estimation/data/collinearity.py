"""Columns that make the model singular: copies, and exact combinations of earlier columns.

Combinations show in a Cholesky factorisation that passes over dependent columns, where LAPACK's would stop or reorder
them. It goes in panels of rows, so that most of its work is matrix products on the pool and it can be cancelled.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodewise.arrays import Floats, Indices, Mask, Singles
from nodewise.estimation.cholesky import DEPENDENT
from nodewise.estimation.data.gram import SINGLE_ROUNDING, Gram, barely_tall
from nodewise.estimation.data.moments import SECONDS_PER_PRODUCT
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.sparse import Sparse
from nodewise.runtime.compiled import kernel
from nodewise.runtime.pool import SERIAL, Pool

_SPARE_ROWS = 10  # beyond the number of related columns, so that their relation is no coincidence
_LEAST_WEIGHT = 1e-4  # of a source in a combination; less is rounding
_LEAST_ROUGH_WEIGHT = 0.02
_MOST_WITHOUT_FLOAT32 = 128

Sources = dict[int, tuple[int, ...]]
"""Each redundant column, and the earlier ones that it is made of."""


def copies(gram: Gram, usable: Mask) -> Sources:
    """Columns that repeat an earlier one up to scale, shift and sign."""
    near_one = 1 - gram.error - DEPENDENT
    found: Sources = {}
    free = usable.copy()
    if len(gram.pending):
        usable = usable & _may_be_copies(gram, usable)
        gram.fill(usable, SERIAL)
    for column in (usable & (gram.strongest >= near_one)).nonzero()[0].tolist():
        earlier = np.flatnonzero((np.abs(gram.screen[column, :column]) >= near_one / gram.step) & free[:column])
        exact = gram.between(np.array([column]), earlier)[0]
        originals = earlier[1 - exact**2 < DEPENDENT]
        if len(originals):
            found[column], free[column] = (int(originals[0]),), False
    return found


def _may_be_copies(gram: Gram, usable: Mask) -> Mask:
    """Copies cast the same shadow in every direction, so sorting by shadows finds them without the whole screen."""
    from scipy.spatial import KDTree

    directions = np.random.default_rng(0).standard_normal((gram.columns.shape[1], 3))
    shadows, suspects = np.abs(gram.columns @ directions)[usable], np.zeros(gram.size, bool)
    distances = KDTree(shadows, balanced_tree=False).query(shadows, [2], distance_upper_bound=10 * DEPENDENT**0.5)[0]
    suspects[usable] = np.isfinite(distances[:, 0])
    return suspects


def combinations(gram: Gram, usable: Mask, n: int, rough: Singles | None, pool: Pool) -> Sources:
    """Needs more rows than usable columns; with fewer, every column is a combination of others.

    `rough` is the upper triangle of G in float32, if that is at hand, and is overwritten.
    """
    nodes = usable.nonzero()[0]
    if len(nodes) > _MOST_WITHOUT_FLOAT32 and not barely_tall(n, len(nodes)):
        rough = gram.exact.astype(np.float32) if rough is None else rough
        if len(rough) and (settled := _settled_in_float32(gram, rough, nodes, pool)) is not None:
            return settled
    upper, found = gram.among(nodes, pool), {}
    for column in dependent_columns(upper, DEPENDENT, pool):
        pool.check()
        used = np.abs(weights_of(upper, column)) > _LEAST_WEIGHT
        found[int(nodes[column])] = tuple(nodes[:column][used].tolist())
    return found


def _settled_in_float32(gram: Gram, rough: Singles, nodes: Indices, pool: Pool) -> Sources | None:
    """Eliminate with the diagonal lowered by more than float32 rounds away, which takes half the time.

    The columns that pass are clearly independent. Each of the others is regressed again, in float64, on the earlier
    columns that matter to it. Unless that shows an exact relation, nothing is settled.
    """
    upper = rough if len(nodes) == len(rough) else rough[np.ix_(nodes, nodes)]
    np.fill_diagonal(upper, 1 - 1e-4 - len(nodes) * SINGLE_ROUNDING)
    found: Sources = {}
    for column in dependent_columns(upper, DEPENDENT, pool):
        weights = np.abs(weights_of(upper, column))
        sources = nodes[:column][weights > _LEAST_ROUGH_WEIGHT * weights.max()]
        if len(sources) > len(nodes) / 2 or len(found) > _MOST_WITHOUT_FLOAT32:
            return None
        products = gram.between(sources, nodes[column : column + 1])[:, 0]
        exact = np.linalg.solve(gram.between(sources, sources), products)
        if 1 - exact @ products >= DEPENDENT:
            return None
        found[int(nodes[column])] = tuple(sources[np.abs(exact) > _LEAST_WEIGHT].tolist())
    return found


def revealed(gram: Gram, supports: Sparse, unexplained: Floats, rows: Rows | None) -> Sources:
    """With more columns than rows, a total score shows only as a least-squares fit with no residual."""
    found: Sources = {}
    for node in np.flatnonzero(unexplained <= DEPENDENT).tolist():
        members = np.sort(np.append(supports.indices[supports.indptr[node] : supports.indptr[node + 1]], node))
        variances, relations = np.linalg.eigh(gram.between(members, members))
        related = members[np.abs(relations[:, 0]) > _LEAST_WEIGHT]
        if variances[0] < DEPENDENT and (rows is None or _beyond_chance(rows.values[:, related])):
            found.setdefault(int(related[-1]), tuple(related[:-1].tolist()))
    return found


def _beyond_chance(rows: Floats) -> bool:
    """Among many columns of few rows, or of rare events, some add up by chance. The commonest row proves nothing."""
    commonest = np.unique(rows, axis=0, return_counts=True)[1].max()
    return bool(len(rows) - commonest >= rows.shape[1] + _SPARE_ROWS)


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
