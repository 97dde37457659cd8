"""Least squares of each node on its neighbours, which is where every size that users read comes from."""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.compiled import ZERO, kernel
from nodewise.estimation.gram import Gram
from nodewise.estimation.graph import Edges, edges_of
from nodewise.estimation.pool import Pool, blocks
from nodewise.estimation.sample import Sample
from nodewise.estimation.solver.support import DEPENDENT, append, empty_support, least_squares
from nodewise.estimation.sparse import Sparse


@dataclass(frozen=True)
class Refit:
    """Between standardised columns, whatever the scale fitted."""

    coefficients: Sparse
    """Row j has an entry for each neighbour of j."""
    unexplained: Floats
    """RSS over the node's total sum of squares, not corrected for the terms fitted."""
    refitted: Mask
    """False where the neighbours are too many or dependent, so that the edges' own coefficients stand in."""
    weights: Floats
    """Each edge's partial correlation: sign x sqrt(b_jk b_kj), or 0 if the signs differ."""


def refit(sample: Sample, edges: Edges, stand_in_unexplained: Floats, pool: Pool) -> Refit:
    """A node is refitted when it has at most half as many neighbours as observations."""
    neighbours = edges.adjacency()
    degrees = neighbours.counts
    wanted = degrees <= sample.sizes / 2
    sizes = degrees[wanted].astype(np.float64)
    gram = sample.gram_for(float(sizes @ sizes / sample.p) ** 0.5, pool)
    n = 0 if len(gram.exact) else sample.n
    seconds = float((sizes**2) @ (sizes + n + 20)) * 1e-10
    parts = pool.map(_refit_block, (gram, neighbours, wanted), blocks(sample.p, seconds), seconds)
    values, unexplained = map(np.concatenate, zip(*parts, strict=True))
    refitted = ~np.isnan(unexplained)
    coefficients = neighbours.with_values(values)
    pairs = edges_of(coefficients)
    weights = np.sign(pairs.forward) * np.sqrt(np.clip(pairs.forward * pairs.backward, 0.0, 1.0)) + 0.0
    return Refit(coefficients, np.where(refitted, unexplained, stand_in_unexplained), refitted, weights)


def _refit_block(shared: tuple[Gram, Sparse, Mask], block: range) -> tuple[Floats, Floats]:
    gram, neighbours, wanted = shared
    indptr = neighbours.indptr[block.start : block.stop + 1]
    values = neighbours.values[indptr[0] : indptr[-1]].copy()
    return values, _refit_nodes(gram, block.start, indptr, neighbours.indices, wanted, values)


@kernel
def _refit_nodes(gram: Gram, first: int, indptr: Indices, indices: Indices, wanted: Mask, values: Floats) -> Floats:
    """Overwrite `values` for each node that can be refitted; the others' unexplained variance is NaN."""
    support = empty_support(min(len(gram.weights), gram.rank + 2))
    unexplained = np.full(len(indptr) - 1, np.nan)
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
    return unexplained
