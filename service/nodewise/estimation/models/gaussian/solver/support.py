"""What a kernel holds while it works on one node: the terms that the design allows, and the support, which is a set
of predictors with the Cholesky factor of their correlations, updated as members come and go.
"""

from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices, Mask, Singles
from nodewise.estimation.cholesky import DEPENDENT
from nodewise.estimation.data.gram import Gram
from nodewise.runtime.compiled import ZERO, kernel, step

# A dependent predictor gets this pivot. The next solve then runs far along the direction that leaves
# the fit unchanged, and the first coefficient to reach 0 on the way gives up its place.
_LEAST_PIVOT = 1e-13


class Support(NamedTuple):
    """Room for the members. How many there are, `size`, travels beside it."""

    members: Indices
    signs: Floats
    coefficients: Floats
    targets: Floats
    """Each member's correlation with the response."""
    lower: Floats
    """The factor's rows end to end, so memory that is not reached is never touched."""
    reciprocals: Floats
    """Of the factor's diagonal: each substitution waits for the one before, and a division would double that."""
    cosines: Floats
    sines: Floats


@kernel
def empty_support(room: int) -> Support:
    return Support(
        np.empty(room, np.int64),
        np.empty(room),
        np.empty(room),
        np.empty(room),
        np.empty(room * (room + 1) // 2),
        np.empty(room),
        np.empty(room),
        np.empty(room),
    )


@step
def dot(first: Floats, second: Floats) -> float:
    """Over the length of `first`."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@step
def correlations(gram: Gram, column: int, others: Indices, out: Floats) -> None:
    """Exact entries of G between one column and some others."""
    if len(gram.exact):
        row = gram.exact[column]
        for i in range(len(others)):
            out[i] = row[others[i]]
    else:
        columns, own = gram.columns, gram.columns[column]
        for i in range(len(others)):
            out[i] = dot(own, columns[others[i]])


@step
def entry(gram: Gram, first: int, second: int) -> float:
    return gram.exact[first, second] if len(gram.exact) else dot(gram.columns[first], gram.columns[second])


@step
def append(gram: Gram, support: Support, size: int, predictor: int, response: int, sign: float) -> float:
    """Put a predictor at position `size`, and return the share of its variance that the members leave."""
    row = support.lower[size * (size + 1) // 2 :]
    correlations(gram, predictor, support.members[:size], row)
    forward(support, ZERO, size, row)
    pivot = 1.0 - dot(row[:size], row)
    row[size] = np.sqrt(max(pivot, _LEAST_PIVOT))
    support.reciprocals[size] = 1 / row[size]
    support.members[size] = predictor
    support.signs[size] = sign
    support.coefficients[size] = 0.0
    support.targets[size] = entry(gram, predictor, response)
    return pivot


@step
def remove(support: Support, size: int, position: int) -> None:
    """Close the gap at `position`; Givens rotations make the later rows triangular again."""
    members, signs, coefficients, targets, lower, reciprocals, cosines, sines = support
    for i in range(position, size - 1):
        members[i], signs[i] = members[i + 1], signs[i + 1]
        coefficients[i], targets[i] = coefficients[i + 1], targets[i + 1]
        old, new = lower[(i + 1) * (i + 2) // 2 :], lower[i * (i + 1) // 2 :]
        for t in range(position):
            new[t] = old[t]
        carried = old[position]
        for t in range(position, i):
            new[t] = cosines[t] * carried + sines[t] * old[t + 1]
            carried = cosines[t] * old[t + 1] - sines[t] * carried
        length = np.sqrt(carried * carried + old[i + 1] * old[i + 1])
        reciprocals[i] = 1 / length
        cosines[i], sines[i], new[i] = carried * reciprocals[i], old[i + 1] * reciprocals[i], length


@step
def solve(support: Support, size: int, vector: Floats) -> None:
    """Replace `vector` by G_AA^-1 vector, where A is the members."""
    lower = support.lower
    forward(support, ZERO, size, vector)
    for i in range(size - 1, -1, -1):
        row = lower[i * (i + 1) // 2 :]
        value = vector[i] * support.reciprocals[i]
        vector[i] = value
        for t in range(i):
            vector[t] -= value * row[t]


@step
def least_squares(support: Support, size: int, out: Floats) -> float:
    """Put the response's unpenalised coefficients in `out`, and return its unexplained variance."""
    for i in range(size):
        out[i] = support.targets[i]
    solve(support, size, out)
    return 1.0 - dot(out[:size], support.targets)


@step
def variance_given_others(support: Support, size: int, position: int, work: Floats) -> float:
    """What the other members leave of one member's variance: 1 / (G_AA^-1)_ii."""
    for i in range(size):
        work[i] = i == position
    forward(support, position, size, work)
    return 1 / dot(work[:size], work)


@step
def forward(support: Support, start: int, size: int, vector: Floats) -> None:
    """Replace `vector`, which is 0 before `start`, by L^-1 vector, where L is the factor."""
    lower, reciprocals = support.lower, support.reciprocals
    for i in range(start, size):
        row = lower[i * (i + 1) // 2 :]
        total = vector[i]
        for t in range(i):
            total -= row[t] * vector[t]
        vector[i] = total * reciprocals[i]


class Terms(NamedTuple):
    weights: Floats
    """The factor on each predictor's penalty. A column that is no predictor has infinity."""
    regressed: Mask
    indptr: Indices
    """With `exceptions` and `known`: each node's predictors that are always or never fitted."""
    exceptions: Indices
    known: Mask


class Scratch(NamedTuple):
    """Vectors with one place for each predictor, and `column` with one for each row."""

    weights: Floats
    open_weights: Singles
    """The weights, with infinity for all that cannot enter: the response, its exceptions and the members."""
    rough: Singles
    excess: Singles
    suspects: Indices
    precise: Floats
    goal: Floats
    column: Floats


@kernel
def empty_scratch(gram: Gram, terms: Terms) -> Scratch:
    p = len(terms.weights)
    open_weights = np.empty(p, np.float32)
    for k in range(p):
        open_weights[k] = terms.weights[k]
    return Scratch(
        terms.weights,
        open_weights,
        np.empty(p, np.float32),
        np.empty(p, np.float32),
        np.empty(p + 1, np.int64),
        np.empty(p),
        np.empty(p),
        np.empty(gram.columns.shape[1]),
    )


@step
def begin(gram: Gram, terms: Terms, support: Support, scratch: Scratch, node: int) -> int:
    """Start a node's regression from its known predictors, and return their number. Their sign of 0 frees them."""
    scratch.open_weights[node], size = np.inf, ZERO
    for place in range(terms.indptr[node], terms.indptr[node + 1]):
        scratch.open_weights[terms.exceptions[place]] = np.inf
        if terms.known[place] and size < len(support.members) - 1:
            size += append(gram, support, size, terms.exceptions[place], node, 0.0) >= DEPENDENT
    return size


@step
def finish(terms: Terms, scratch: Scratch, node: int, members: Indices) -> None:
    """Make the scratch ready for another response."""
    scratch.open_weights[node] = terms.weights[node]
    for member in members:
        scratch.open_weights[member] = terms.weights[member]
    for predictor in terms.exceptions[terms.indptr[node] : terms.indptr[node + 1]]:
        scratch.open_weights[predictor] = terms.weights[predictor]
