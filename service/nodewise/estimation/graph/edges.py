"""From the two regressions of each pair to an undirected graph."""

from typing import Literal, NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.design import Design
from nodewise.estimation.pairs import ends_of, keys_of
from nodewise.estimation.sparse import Sparse, from_entries
from nodewise.runtime.compiled import kernel

EdgeRule = Literal["or", "and"]


class Edges(NamedTuple):
    """Pairs with source < target, in order, and a coefficient from each side (0 where there is none)."""

    size: int
    """The number of nodes."""
    sources: Indices
    targets: Indices
    forward: Floats
    """The coefficient of the target in the source's regression."""
    backward: Floats
    one_sided: Mask | None = None
    """The pairs that the design lets only one end select."""

    @classmethod
    def of(cls, keys: Indices, size: int) -> "Edges":
        """Return the pairs with these ascending keys, and no coefficients."""
        return cls(size, *ends_of(keys, size), np.zeros(len(keys)), np.zeros(len(keys)))

    @property
    def keys(self) -> Indices:
        """One ascending integer for each pair."""
        return keys_of(self.sources, self.targets, self.size)

    @property
    def mutual(self) -> Mask:
        """Whether every regression that may select the pair does."""
        both = (self.forward != 0) & (self.backward != 0)
        return both if self.one_sided is None else both | self.one_sided

    @property
    def degrees(self) -> Indices:
        return np.bincount(self.sources, minlength=self.size) + np.bincount(self.targets, minlength=self.size)

    def where(self, kept: Mask) -> "Edges":
        one_sided = None if self.one_sided is None else self.one_sided[kept]
        return Edges(
            self.size, self.sources[kept], self.targets[kept], self.forward[kept], self.backward[kept], one_sided
        )

    def reported(self, design: Design) -> "Edges":
        return self if design.targets is None else self.where(design.reports(self.sources, self.targets))

    def under(self, rule: EdgeRule) -> "Edges":
        return self if rule == "or" else self.where(self.mutual)

    def adjacency(self) -> Sparse:
        """Both directions of every pair, each with its own coefficient."""
        return Sparse(*_both_directions(self.size, self.sources, self.targets, self.forward, self.backward))

    def terms(self, design: Design) -> Sparse:
        """Return each node's predictors: its known terms, and those of its neighbours that the design allows."""
        terms, p = self.adjacency(), self.size
        if design.known is not None:
            keys = np.union1d(terms.rows * p + terms.indices, design.known[:, 0] * p + design.known[:, 1])
            terms = from_entries(*np.divmod(keys, p), np.zeros(len(keys)), p)
        return terms if design.unrestricted else terms.where(design.allows(terms.rows, terms.indices))

    def symmetric(self, weights: Floats) -> Sparse:
        return Sparse(*_both_directions(self.size, self.sources, self.targets, weights, weights))

    def indicator(self) -> Sparse:
        """The adjacency matrix, with 1 for an edge."""
        return self.symmetric(np.ones(len(self.sources)))

    def node_sums(self, terms: Floats) -> Floats:
        """Sum one term for each edge over each node's edges."""
        return (
            np.zeros(self.size)
            + np.bincount(self.sources, terms, self.size)
            + np.bincount(self.targets, terms, self.size)
        )


def edges_of(coefficients: Sparse, design: Design | None = None) -> Edges:
    """The pairs that have an entry on either side: the OR graph."""
    edges = Edges(coefficients.size, *_pair_up(*coefficients))
    if design is None or design.unrestricted:
        return edges
    sources, targets = edges.sources, edges.targets
    return edges._replace(one_sided=~(design.allows(sources, targets) & design.allows(targets, sources)))


def graph_of(coefficients: Sparse, design: Design) -> Edges:
    """Return the part of the OR graph that the design asks for."""
    return edges_of(coefficients, design).reported(design)


def partners_of(sources: Indices, targets: Indices, nodes: int) -> tuple[Indices, Indices, Indices]:
    """Return where each node's partners start, the partners, and the number of the pair that each one makes."""
    numbers = np.arange(len(sources), dtype=np.float64)
    indptr, partners, pairs = _both_directions(nodes, sources, targets, numbers, numbers)
    return indptr, partners, pairs.astype(np.int64)


@kernel
def _pair_up(indptr: Indices, indices: Indices, values: Floats) -> tuple[Indices, Indices, Floats, Floats]:
    """Bucket the entries by their smaller end, visiting larger ends in order so that each bucket is sorted."""
    p = len(indptr) - 1
    starts = np.zeros(p + 2, np.int64)
    for row in range(p):
        for column in indices[indptr[row] : indptr[row + 1]]:
            starts[column + 2] += column < row
    for k in range(p):
        starts[k + 2] += starts[k + 1]
    below, below_values = np.empty(starts[-1], np.int64), np.empty(starts[-1])
    for row in range(p):
        for entry in range(indptr[row], indptr[row + 1]):
            if indices[entry] < row:
                place = starts[indices[entry] + 1]
                below[place], below_values[place] = row, values[entry]
                starts[indices[entry] + 1] += 1
    sources, targets = np.empty(len(indices), np.int64), np.empty(len(indices), np.int64)
    forward, backward, count = np.zeros(len(indices)), np.zeros(len(indices)), 0
    for row in range(p):
        own, other = indptr[row], starts[row]
        while own < indptr[row + 1] and indices[own] < row:
            own += 1
        while own < indptr[row + 1] or other < starts[row + 1]:
            mine = indices[own] if own < indptr[row + 1] else p
            theirs = below[other] if other < starts[row + 1] else p
            sources[count], targets[count] = row, min(mine, theirs)
            if mine <= theirs:
                forward[count] = values[own]
                own += 1
            if theirs <= mine:
                backward[count] = below_values[other]
                other += 1
            count += 1
    return sources[:count], targets[:count], forward[:count], backward[:count]


@kernel
def _both_directions(
    p: int, sources: Indices, targets: Indices, forward: Floats, backward: Floats
) -> tuple[Indices, Indices, Floats]:
    starts = np.zeros(p + 2, np.int64)
    for edge in range(len(sources)):
        starts[sources[edge] + 2] += 1
        starts[targets[edge] + 2] += 1
    for k in range(p):
        starts[k + 2] += starts[k + 1]
    indices, values = np.empty(2 * len(sources), np.int64), np.empty(2 * len(sources))
    for edge in range(len(sources)):
        source, target = sources[edge], targets[edge]
        indices[starts[source + 1]], values[starts[source + 1]] = target, forward[edge]
        indices[starts[target + 1]], values[starts[target + 1]] = source, backward[edge]
        starts[source + 1] += 1
        starts[target + 1] += 1
    return starts[:-1], indices, values
