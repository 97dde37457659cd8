"""Columns that make the model singular: copies, and exact combinations of earlier columns."""

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.compiled import ZERO, kernel
from nodewise.estimation.definiteness import is_positive_definite
from nodewise.estimation.gram import Gram
from nodewise.estimation.solver.support import DEPENDENT, append, correlations, empty_support, solve
from nodewise.estimation.sparse import Sparse

_SPARE_ROWS = 10

Sources = dict[int, tuple[int, ...]]
"""Each redundant column, and the earlier ones that it is made of."""


def copies(gram: Gram, usable: Mask) -> Sources:
    """Columns that repeat an earlier one up to scale, shift and sign."""
    near_one = 1 - gram.error - DEPENDENT
    found: Sources = {}
    free = usable.copy()
    for column in (usable & (gram.strongest >= near_one)).nonzero()[0].tolist():
        earlier = np.flatnonzero((np.abs(gram.screen[column, :column]) >= near_one / gram.step) & free[:column])
        exact = gram.between(np.array([column]), earlier)[0]
        originals = earlier[1 - exact**2 < DEPENDENT]
        if len(originals):
            found[column], free[column] = (int(originals[0]),), False
    return found


def combinations(gram: Gram, usable: Mask) -> Sources:
    """Needs more rows than usable columns; with fewer, every column is a combination of others."""
    nodes = usable.nonzero()[0]
    correlation = gram.exact if len(gram.exact) == len(nodes) else gram.between(nodes, nodes)
    if is_positive_definite(correlation, DEPENDENT):
        return {}
    recipes = _eliminate(gram, nodes)
    return {int(row[0]): tuple(row[1:].tolist()) for row in recipes}


def revealed(gram: Gram, supports: Sparse, unexplained: Floats, rows: Floats | None) -> Sources:
    """With more columns than rows, a total score shows only as a least-squares fit with no residual."""
    found: Sources = {}
    for node in np.flatnonzero(unexplained <= DEPENDENT).tolist():
        members = np.sort(np.append(supports.indices[supports.indptr[node] : supports.indptr[node + 1]], node))
        variances, relations = np.linalg.eigh(gram.between(members, members))
        related = members[np.abs(relations[:, 0]) > 1e-4]
        if variances[0] < DEPENDENT and (rows is None or _beyond_chance(rows[:, related])):
            found.setdefault(int(related[-1]), tuple(related[:-1].tolist()))
    return found


def _beyond_chance(rows: Floats) -> bool:
    """Among many columns of few rows, or of rare events, some add up by chance. The commonest row proves nothing."""
    commonest = np.unique(rows, axis=0, return_counts=True)[1].max()
    return bool(len(rows) - commonest >= rows.shape[1] + _SPARE_ROWS)


@kernel
def _eliminate(gram: Gram, nodes: Indices) -> list[Indices]:
    """For each dependent column, an array of itself and then the columns that it is made of."""
    support, weights, size = empty_support(len(nodes)), np.empty(len(nodes)), ZERO
    recipes = []
    for node in nodes:
        if append(gram, support, size, node, node, 1.0) >= DEPENDENT:
            size += 1
            continue
        correlations(gram, node, support.members[:size], weights)
        solve(support, size, weights)
        recipe, used = np.empty(size + 2, np.int64), 1
        recipe[0] = node
        for i in range(size):
            recipe[used] = support.members[i]
            used += abs(weights[i]) > 1e-4
        recipes.append(recipe[:used])
    return recipes
