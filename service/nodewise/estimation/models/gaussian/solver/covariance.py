"""One sweep of the graphical lasso (Friedman, Hastie and Tibshirani 2008), as a round of our own lasso.

W estimates the correlation matrix S. Node j minimises b'Wb / 2 - b'S_j + penalty * sum_k weight_jk |b_k| with b_j = 0,
and Wb then becomes row and column j of W. That product is also the lasso's gradient, so no screen is needed.
"""

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.cholesky import DEPENDENT
from nodewise.estimation.data.gram import Gram
from nodewise.estimation.models.gaussian.solver.gradient import positive_places
from nodewise.estimation.models.gaussian.solver.lasso import descend, keep_largest
from nodewise.estimation.models.gaussian.solver.support import (
    Scratch,
    Support,
    Terms,
    append,
    dot,
    empty_scratch,
    empty_support,
)
from nodewise.runtime.compiled import ZERO, kernel, step

_FIRST_BATCH = 8
_MOST_ROUNDS = 1000


@kernel
def sweep(
    estimate: Gram,
    terms: Terms,
    correlation: Floats,
    weights: Floats,
    penalty: float,
    slopes: Floats,
    tolerance: float,
    nodes: Indices,
) -> int:
    """Update these nodes' rows of W, which is `estimate.exact`, and of `slopes`, from which each lasso starts.

    The diagonal of `slopes` takes each node's unexplained variance. Return how many rows moved by more than
    `tolerance`, or -1 once W is no longer positive definite.
    """
    matrix, p = estimate.exact, len(correlation)
    support, scratch, fitted, moving = empty_support(p), empty_scratch(estimate, terms), np.empty(p), 0
    for node in nodes:
        own, penalised = slopes[node], weights[node % len(weights)]
        for k in range(p):
            scratch.weights[k] = penalised[k]
        own[node], scratch.weights[node] = 0.0, np.inf
        size = _solve(estimate, support, scratch, correlation[node], own, node, penalty, fitted)
        own[:] = 0.0
        for i in range(size):
            own[support.members[i]] = support.coefficients[i]
        own[node] = 1.0 - dot(own, fitted)
        if size < 0 or not own[node] > DEPENDENT:
            return -1
        fitted[node] = 1.0
        row, moved = matrix[node], False
        for k in range(p):
            moved |= abs(fitted[k] - row[k]) > tolerance
            row[k] = fitted[k]
        for k in range(p):
            matrix[k, node] = fitted[k]
        moving += moved
    return moving


@step
def _solve(
    estimate: Gram,
    support: Support,
    scratch: Scratch,
    targets: Floats,
    start: Floats,
    node: int,
    penalty: float,
    fitted: Floats,
) -> int:
    """Leave the solution in `support` and Wb in `fitted`. Return the support's size, or -1 on failure."""
    size, weights, suspects, excess = ZERO, scratch.weights, scratch.suspects, scratch.precise
    for k in range(len(start)):
        if start[k] != 0 or weights[k] == 0:
            if append(estimate, support, size, k, node, np.sign(start[k]) * (weights[k] > 0)) < DEPENDENT:
                return -1
            support.targets[size], support.coefficients[size] = targets[k], start[k]
            size += 1
    for _ in range(_MOST_ROUNDS):
        size = descend(support, scratch, size, penalty)
        _combine(estimate.exact, support, size, fitted)
        for k in range(len(start)):
            scratch.excess[k] = abs(targets[k] - fitted[k]) - penalty * weights[k]
        for member in support.members[:size]:
            scratch.excess[member] = 0.0
        count = positive_places(scratch.excess, suspects)
        for t in range(count):
            excess[t] = scratch.excess[suspects[t]]
        count = keep_largest(suspects, excess, count, max(_FIRST_BATCH, size // 2))
        if count == 0:
            return size
        for k in suspects[:count]:
            if append(estimate, support, size, k, node, np.sign(targets[k] - fitted[k])) < DEPENDENT:
                return -1
            support.targets[size] = targets[k]
            size += 1
    return -1


@step
def _combine(matrix: Floats, support: Support, size: int, out: Floats) -> None:
    members, factors, whole = support.members, support.coefficients, size - size % 4
    for k in range(len(out)):
        out[k] = 0.0
    for i in range(0, whole, 4):
        a, b, c, d = matrix[members[i]], matrix[members[i + 1]], matrix[members[i + 2]], matrix[members[i + 3]]
        fa, fb, fc, fd = factors[i], factors[i + 1], factors[i + 2], factors[i + 3]
        for k in range(len(out)):
            out[k] += fa * a[k] + fb * b[k] + fc * c[k] + fd * d[k]
    for i in range(whole, size):
        a, fa = matrix[members[i]], factors[i]
        for k in range(len(out)):
            out[k] += fa * a[k]


@kernel
def start_from(
    earlier: Floats, earlier_slopes: Floats, places: Indices, share: float, estimate: Floats, slopes: Floats
) -> None:
    """Add a share of an earlier component's W to `estimate`, at its nodes' places, and take over its slopes."""
    for i, row in enumerate(places):
        for k, column in enumerate(places):
            estimate[row, column] += share * earlier[i, k]
            slopes[row, column] = earlier_slopes[i, k]


@kernel
def read_off(slopes: Floats, correlation: Floats) -> tuple[Indices, Indices, Floats, float]:
    """Return the edges' ends and partial correlations, and the trace of S times the precision matrix.

    Row j of that matrix is 1 on the diagonal and minus the slopes elsewhere, all over j's unexplained variance.
    """
    room, count, trace = np.count_nonzero(slopes) // 2, 0, 0.0
    sources, targets, partials = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
    for j, own in enumerate(slopes):
        trace += (1 + own[j] - dot(own, correlation[j])) / own[j]
        for k in range(j + 1, len(own)):
            if own[k] != 0 and slopes[k, j] != 0:
                sources[count], targets[count], partials[count] = j, k, own[k] * np.sqrt(slopes[k, k] / own[j])
                count += 1
    return sources[:count], targets[:count], partials[:count], trace
