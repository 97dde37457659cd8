"""Least squares of each node on its neighbours, which is where every size that users read comes from."""

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.cholesky import DEPENDENT
from nodewise.estimation.data.gram import Gram
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.graph.edges import Edges, edges_of
from nodewise.estimation.models.base import Refit
from nodewise.estimation.models.gaussian.solver.support import (
    append,
    empty_support,
    least_squares,
    variance_given_others,
)
from nodewise.estimation.sparse import Sparse
from nodewise.runtime.compiled import ZERO, kernel
from nodewise.runtime.pool import Pool, blocks, joined


def refit(sample: Sample, edges: Edges, stand_in_unexplained: Floats, pool: Pool) -> Refit:
    """A node is refitted when it has at most half as many neighbours as observations.

    Where only one end of an edge is a predictor, its weight is the partial correlation given the other's neighbours.
    """
    neighbours, predictors = edges.adjacency(), sample.design.predictors
    if predictors is not None:
        neighbours = neighbours.where(predictors[neighbours.indices])
    wanted = neighbours.counts <= sample.node_n / 2
    degrees = 1.0 * neighbours.counts[wanted]
    squares, cubes = float(degrees @ degrees), float(degrees**2 @ degrees)
    gram = sample.gram_for((squares / sample.p) ** 0.5, pool)
    seconds = (cubes + squares * (20 + (0 if len(gram.exact) else sample.n))) * 1e-10
    parts = pool.map(
        _refit_block, (gram, neighbours, wanted, predictors is not None), blocks(sample.p, seconds), seconds
    )
    values, partials, unexplained = joined(parts)
    refitted = unexplained >= 0
    coefficients = neighbours.with_values(values)
    pairs = edges_of(coefficients)
    weights = np.sqrt(np.minimum(np.maximum(pairs.forward * pairs.backward, 0.0), 1.0)) * np.sign(pairs.forward) + 0.0
    if predictors is not None:
        sides = edges_of(neighbours.with_values(partials))
        weights = np.where(
            predictors[edges.sources] & predictors[edges.targets], weights, sides.forward + sides.backward
        )
    return Refit(coefficients, np.where(refitted, unexplained, stand_in_unexplained), refitted, weights)


def _refit_block(shared: tuple[Gram, Sparse, Mask, bool], block: range) -> tuple[Floats, Floats, Floats]:
    gram, neighbours, wanted, with_partials = shared
    indptr = neighbours.indptr[block.start : block.stop + 1]
    values = neighbours.values[indptr[0] : indptr[-1]].copy()
    partials = np.clip(values, -1.0, 1.0) if with_partials else np.empty(0)
    return values, partials, _refit_nodes(gram, block.start, indptr, neighbours.indices, wanted, values, partials)


@kernel
def _refit_nodes(
    gram: Gram, first: int, indptr: Indices, indices: Indices, wanted: Mask, values: Floats, partials: Floats
) -> Floats:
    """Overwrite `values`, and any `partials`, for each node that can be refitted; the others leave NaN unexplained."""
    support = empty_support(min(len(gram.strongest), gram.rank + 2))
    unexplained, work = np.full(len(indptr) - 1, np.nan), np.empty(len(support.members))
    for row in range(len(unexplained)):
        node, size = first + row, ZERO
        if not wanted[node]:
            continue
        for neighbour in indices[indptr[row] : indptr[row + 1]]:
            if size > gram.rank or append(gram, support, size, neighbour, node, 1.0) < DEPENDENT:
                break
            size += 1
        if size == indptr[row + 1] - indptr[row]:
            unexplained[row] = max(least_squares(support, size, values[indptr[row] - indptr[0] :]), 0.0)
            for i in range(size if len(partials) else 0):
                place = indptr[row] - indptr[0] + i
                part = values[place] * np.sqrt(variance_given_others(support, size, i, work))
                partials[place] = part / np.sqrt(max(unexplained[row] + part * part, DEPENDENT))
    return unexplained
