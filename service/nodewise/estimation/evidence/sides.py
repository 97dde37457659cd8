"""A z for each candidate pair, from both of its regressions.

Node j's side gives z_j, from the partial correlation of j and k given j's other neighbours. Let a_j be
the sd of k given those, over the sd of k given its own other neighbours. Without an edge, z_j and z_k
have correlation 1 / (a_j a_k); with one, their means are as a_j to a_k. The most powerful sum therefore
weighs z_j by a_j - 1 / a_j: a leaf's regression says more about its hub than the hub's says about it.
"""

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.cholesky import DEPENDENT
from nodewise.estimation.data.gram import Gram
from nodewise.estimation.models.gaussian.solver.support import (
    Support,
    append,
    dot,
    empty_support,
    forward,
    least_squares,
    variance_given_others,
)
from nodewise.estimation.models.gaussian.solver.terms import Terms
from nodewise.runtime.compiled import ZERO, kernel, step

_LEAST_WEIGHT = 0.05


@step
def chi_square(correlation: float, n: float, given: int) -> float:
    """For a partial correlation; 1 degree of freedom, and accurate far into the tail for small n too."""
    return -max(n - given - 2.5, 0.0) * np.log(max(1 - correlation * correlation, DEPENDENT))


@kernel
def update_sides(
    gram: Gram,
    terms: Terms,
    n: float,
    indptr: Indices,
    partners: Indices,
    pairs: Indices,
    graph: Mask,
    joined: np.ndarray,
    sides: Floats,
    first: int,
    last: int,
) -> None:
    room = min(len(gram.strongest), gram.rank + 1) + 1
    support, work = empty_support(room), np.empty((2, room))
    for node in range(first, last):
        start, stop, changed = indptr[node], indptr[node + 1], False
        for place in range(start, stop):
            changed |= joined[place] != graph[pairs[place]]
            joined[place] = graph[pairs[place]]
        if changed and terms.regressed[node]:
            _one_side(gram, terms, n, support, work, node, partners[start:stop], joined[start:stop], sides[start:stop])


@step
def _one_side(
    gram: Gram,
    terms: Terms,
    n: float,
    support: Support,
    work: Floats,
    node: int,
    partners: Indices,
    joined: np.ndarray,
    sides: Floats,
) -> None:
    """For each of a node's candidates: z, the candidate's and the node's variance given the others, and the partial
    correlation. All stay 0 for a candidate that is not one of this node's possible predictors."""
    size, fit, whitened = ZERO, support.coefficients, work[0]
    exceptions = terms.exceptions[terms.indptr[node] : terms.indptr[node + 1]]
    for place, predictor in enumerate(exceptions):
        if terms.known[terms.indptr[node] + place] and size < len(fit) - 2:
            size += append(gram, support, size, predictor, node, 1.0) >= DEPENDENT
    member = size
    for place, partner in enumerate(partners):
        if joined[place] and size < min(n / 2, len(fit) - 2) and _is_open(terms, exceptions, partner):
            size += append(gram, support, size, partner, node, 1.0) >= DEPENDENT
    unexplained = max(least_squares(support, size, fit), DEPENDENT)
    for i in range(size):
        whitened[i] = support.targets[i]
    forward(support, ZERO, size, whitened)
    for place in range(len(partners)):
        if not _is_open(terms, exceptions, partners[place]):
            continue
        if member < size and support.members[member] == partners[place]:
            variance, given = variance_given_others(support, size, member, work[1]), size - 1
            covariance = fit[member] * variance
            remaining = unexplained + fit[member] * covariance
            member += 1
        else:
            variance, given = max(append(gram, support, size, partners[place], node, 1.0), DEPENDENT), size
            covariance = support.targets[size] - dot(whitened[:size], support.lower[size * (size + 1) // 2 :])
            remaining = unexplained
        correlation = max(min(covariance / np.sqrt(variance * remaining), 1.0), -1.0)
        sides[place, 0] = np.copysign(np.sqrt(chi_square(correlation, n, given)), correlation)
        sides[place, 1], sides[place, 2], sides[place, 3] = variance, remaining, correlation


@step
def _is_open(terms: Terms, exceptions: Indices, predictor: int) -> bool:
    place = np.searchsorted(exceptions, predictor)
    return terms.weights[predictor] < np.inf and (place == len(exceptions) or exceptions[place] != predictor)


@kernel
def pooled_sides(sides: Floats, pairs: Indices) -> tuple[Floats, Floats]:
    """Return each pair's z and partial correlation. A pair with one side is judged by that alone."""
    z, sizes, other_side = np.empty(len(pairs) // 2), np.empty(len(pairs) // 2), np.full(len(pairs) // 2, -1)
    for place, pair in enumerate(pairs):
        if other_side[pair] < 0:
            other_side[pair] = place
            continue
        first, second = sides[other_side[pair]], sides[place]
        if first[1] == 0 or second[1] == 0:
            z[pair], sizes[pair] = first[0] + second[0], first[3] + second[3]
            continue
        a, b = np.sqrt(max(first[1] / second[2], 1.0)), np.sqrt(max(second[1] / first[2], 1.0))
        u, v = a - 1 / a + _LEAST_WEIGHT, b - 1 / b + _LEAST_WEIGHT
        z[pair] = (u * first[0] + v * second[0]) / np.sqrt(u * u + v * v + 2 * u * v / (a * b))
        # A side's own correlation is a times the pair's, as its z is.
        sizes[pair] = (u * first[3] / a + v * second[3] / b) / (u + v)
    return z, sizes
