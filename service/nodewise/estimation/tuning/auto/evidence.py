"""A chi-square for each candidate pair, from both of its regressions.

Node j's side gives z_j, from the partial correlation of j and k given j's other neighbours. Let a_j be
the sd of k given those, over the sd of k given its own other neighbours. Without an edge, z_j and z_k
have correlation 1 / (a_j a_k); with one, their means are as a_j to a_k. The most powerful sum therefore
weighs z_j by a_j - 1 / a_j: a leaf's regression says more about its hub than the hub's says about it.
"""

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.compiled import kernel
from nodewise.estimation.gram import Gram
from nodewise.estimation.pool import Pool, blocks
from nodewise.estimation.sample import Sample
from nodewise.estimation.solver.support import DEPENDENT, append, dot, empty_support, forward, least_squares, solve
from nodewise.estimation.tuning.auto.candidates import Candidates

_LEAST_WEIGHT = 0.05


def pooled_evidence(sample: Sample, candidates: Candidates, graph: Mask, pool: Pool) -> Floats:
    """`graph` says which candidates are edges so far."""
    degree = 1 + 2 * np.count_nonzero(graph) / sample.p
    seconds = len(candidates.pairs) * (2e-7 + degree * (degree + sample.gram.columns.shape[1]) * 3e-10)
    shared = (sample.gram, sample.sizes, candidates.indptr, candidates.partners, graph[candidates.pairs])
    sides = np.concatenate(list(pool.local().map(_sides_of_block, shared, blocks(sample.p, seconds), seconds)))
    scores = _pool_sides(sides, candidates.pairs)
    if sample.overlaps is not None:
        # A pair that few rows share says less than its nodes' sample sizes suggest.
        sources, targets = candidates.sources, candidates.targets
        assumed = np.maximum(sample.sizes[sources], sample.sizes[targets])
        scores *= np.minimum(sample.overlaps[sources, targets] / assumed, 1.0)
    return scores


@kernel
def chi_square(correlation: float, n: float, given: int) -> float:
    """For a partial correlation; 1 degree of freedom, and accurate far into the tail for small n too."""
    return -max(n - given - 2.5, 0.0) * np.log(max(1 - correlation * correlation, DEPENDENT))


def _sides_of_block(shared: tuple[Gram, Floats, Indices, Indices, Mask], block: range) -> Floats:
    return _sides(*shared, block.start, block.stop)


@kernel
def _sides(
    gram: Gram, samples: Floats, indptr: Indices, partners: Indices, joined: Mask, first: int, last: int
) -> Floats:
    """For each of a node's candidates: z, and the candidate's and the node's variance given the others."""
    room = min(len(gram.weights), gram.rank + 1) + 1
    support, fit, work = empty_support(room), np.empty(room), np.empty(room)
    sides = np.empty((indptr[last] - indptr[first], 3))
    for node in range(first, last):
        size = np.int64(0)
        for place in range(indptr[node], indptr[node + 1]):
            if joined[place] and size < min(samples[node] / 2, room - 2):
                size += append(gram, support, size, partners[place], node, 1.0) >= DEPENDENT
        unexplained = max(least_squares(support, size, fit), DEPENDENT)
        for i in range(size):
            work[i] = support.targets[i]
        forward(support.lower, size, work)
        unit, member = np.empty(size), 0
        for place in range(indptr[node], indptr[node + 1]):
            if member < size and support.members[member] == partners[place]:
                for i in range(size):
                    unit[i] = i == member
                solve(support, size, unit)
                variance, given = 1 / unit[member], size - 1
                covariance = fit[member] * variance
                remaining = unexplained + fit[member] * covariance
                member += 1
            else:
                variance, given = max(append(gram, support, size, partners[place], node, 1.0), DEPENDENT), size
                covariance = support.targets[size] - dot(work[:size], support.lower[size * (size + 1) // 2 :])
                remaining = unexplained
            z = np.sqrt(chi_square(covariance / np.sqrt(variance * remaining), samples[node], given))
            row = sides[place - indptr[first]]
            row[0], row[1], row[2] = z if covariance > 0 else -z, variance, remaining
    return sides


@kernel
def _pool_sides(sides: Floats, pairs: Indices) -> Floats:
    scores, other_side = np.empty(len(pairs) // 2), np.full(len(pairs) // 2, -1)
    for place, pair in enumerate(pairs):
        if other_side[pair] < 0:
            other_side[pair] = place
            continue
        one, two = sides[other_side[pair]], sides[place]
        a, b = np.sqrt(max(one[1] / two[2], 1.0)), np.sqrt(max(two[1] / one[2], 1.0))
        u, v = a - 1 / a + _LEAST_WEIGHT, b - 1 / b + _LEAST_WEIGHT
        scores[pair] = (u * one[0] + v * two[0]) ** 2 / (u * u + v * v + 2 * u * v / (a * b))
    return scores
