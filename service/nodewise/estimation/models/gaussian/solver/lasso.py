"""An active-set lasso (after Osborne, Presnell and Turlach 2000).

It solves exactly on the support, admits the worst few violators, and repeats. It stops on the optimality (KKT)
conditions over all predictors: with c the correlations of the residual,
c_k = penalty * weight_k * sign(b_k) on the support, and |c_k| <= penalty * weight_k off it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodewise.arrays import Floats, Indices
from nodewise.estimation.cholesky import DEPENDENT
from nodewise.estimation.data.gram import Gram
from nodewise.estimation.models.gaussian.solver import gradient
from nodewise.estimation.models.gaussian.solver.support import (
    Scratch,
    Support,
    Terms,
    append,
    begin,
    empty_scratch,
    empty_support,
    finish,
    remove,
    solve,
)
from nodewise.runtime.compiled import kernel, step

_ADMIT_ABOVE = 1e-10
_FIRST_BATCH = 4


@kernel
def doubled(array: NDArray[Any]) -> NDArray[Any]:
    larger = np.empty(2 * len(array), array.dtype)
    for i in range(len(array)):
        larger[i] = array[i]
    return larger


@kernel
def solve_nodes(
    gram: Gram, terms: Terms, nodes: Indices, penalties: Floats
) -> tuple[Indices, Indices, Floats, Floats, Floats]:
    """Solve each node at its row of `penalties`, each from the solution before; infinity skips one.

    Returns the supports' sizes, their members and coefficients end to end, each fit's unexplained
    variance, and its KKT violation.
    """
    p = len(gram.strongest)
    support, scratch = empty_support(min(p, 2 * gram.rank + 8)), empty_scratch(gram, terms)
    degrees = np.zeros(penalties.shape, np.int64)
    unexplained, violations = np.ones(penalties.shape), np.zeros(penalties.shape)
    indices, values, used = np.empty(p, np.int64), np.empty(p), 0
    least_weight = terms.weights.min()
    for row, node in enumerate(nodes):
        if not terms.regressed[node]:
            continue
        size = begin(gram, terms, support, scratch, node)
        for column, penalty in enumerate(penalties[row]):
            if penalty == np.inf or (size == 0 and penalty * least_weight > gram.strongest[node] + gram.error):
                continue
            size, violation = _solve_one(gram, support, scratch, size, node, penalty)
            if used + size > len(values):
                indices, values = doubled(indices), doubled(values)
            degrees[row, column] = size
            unexplained[row, column], within = _audit(gram, support, scratch, size, node, penalty)
            violations[row, column] = max(violation, within)
            for i in range(size):
                indices[used], values[used] = support.members[i], support.coefficients[i]
                used += 1
        finish(terms, scratch, node, support.members[:size])
    return degrees, indices[:used], values[:used], unexplained, violations


@step
def _solve_one(
    gram: Gram, support: Support, scratch: Scratch, size: int, node: int, penalty: float
) -> tuple[int, float]:
    """Returns the support's new size, and the worst violation left outside it."""
    size = descend(support, scratch, size, penalty)
    batch, rounds = max(_FIRST_BATCH, size // 2), 0
    while True:
        count, worst = _violators(gram, support, scratch, size, node, penalty, batch)
        rounds += 1
        if count == 0 or rounds > 20 * len(support.members) + 100 or size == len(support.members):
            return size, worst
        before = size
        for predictor in scratch.suspects[: min(count, len(support.members) - size)]:
            scratch.open_weights[predictor] = np.inf
            pivot = append(gram, support, size, predictor, node, 1.0 if scratch.rough[predictor] > 0 else -1.0)
            size += 1
            if pivot < DEPENDENT:
                break
        size = descend(support, scratch, size, penalty)
        # On strongly correlated columns most of a large batch would leave again at once.
        batch = max(_FIRST_BATCH, 2 * (size - before))


@step
def _violators(
    gram: Gram, support: Support, scratch: Scratch, size: int, node: int, penalty: float, most: int
) -> tuple[int, float]:
    """Put the worst violators first in `scratch.suspects`, and their signs in `scratch.rough`."""
    _, open_weights, rough, excess, suspects, precise, _, column = scratch
    members, coefficients = support.members[:size], support.coefficients
    error = gradient.screened(gram, node, 1.0, members, coefficients, rough)
    margin, level = np.float32(error), np.float32(max(penalty, 1e-37))
    for k in range(len(rough)):
        excess[k] = abs(rough[k]) + margin - level * open_weights[k]
    count = gradient.positive_places(excess, suspects)
    worst = 0.0
    for t in range(count):
        precise[t] = excess[suspects[t]] - 2 * error  # what the violation is at the least
        worst = max(worst, precise[t])
    if count and worst <= _ADMIT_ABOVE:
        gradient.exact(gram, node, 1.0, members, coefficients, suspects[:count], precise, column)
        for t in range(count):
            rough[suspects[t]] = precise[t]
            precise[t] = abs(precise[t]) - penalty * scratch.weights[suspects[t]]
            worst = max(worst, precise[t])
    return keep_largest(suspects, precise, count, most), worst


@step
def keep_largest(suspects: Indices, violations: Floats, count: int, most: int) -> int:
    """Move the `most` largest violations worth admitting to the front, in falling order."""
    kept, bar = 0, _ADMIT_ABOVE
    for t in range(count):
        violation, suspect = violations[t], suspects[t]
        if violation > bar:
            kept = min(kept + 1, most)
            place = kept - 1
            while place > 0 and violations[place - 1] < violation:
                violations[place], suspects[place] = violations[place - 1], suspects[place - 1]
                place -= 1
            violations[place], suspects[place] = violation, suspect
            if kept == most:
                bar = violations[kept - 1]
    return kept


@step
def descend(support: Support, scratch: Scratch, size: int, penalty: float) -> int:
    """Move to the optimum over the support with its signs, dropping members that reach 0 on the way."""
    members, signs, coefficients, goal = support.members, support.signs, support.coefficients, scratch.goal
    while True:
        for i in range(size):
            goal[i] = support.targets[i] - penalty * scratch.weights[members[i]] * signs[i]
        solve(support, size, goal)
        reach, first = 1.0, -1
        for i in range(size):
            if signs[i] != 0 and goal[i] * signs[i] <= 0:
                crossing = coefficients[i] / (coefficients[i] - goal[i]) if coefficients[i] != 0 else 0.0
                if crossing <= reach:
                    reach, first = crossing, i
        for i in range(size):
            coefficients[i] += reach * (goal[i] - coefficients[i])
        if first < 0:
            return size
        coefficients[first] = 0.0
        for i in range(size - 1, -1, -1):
            if signs[i] != 0 and goal[i] * signs[i] <= 0 and coefficients[i] * signs[i] <= 0:
                scratch.open_weights[members[i]] = scratch.weights[members[i]]
                remove(support, size, i)
                size -= 1


@step
def _audit(gram: Gram, support: Support, scratch: Scratch, size: int, node: int, penalty: float) -> tuple[float, float]:
    """The fit's unexplained variance and the worst violation within its support, without the factor."""
    members, coefficients = support.members[:size], support.coefficients
    gradient.exact(gram, node, 1.0, members, coefficients, members, scratch.precise, scratch.column)
    unexplained, worst = 1.0, 0.0
    for i in range(size):
        unexplained -= coefficients[i] * (support.targets[i] + scratch.precise[i])
        worst = max(worst, abs(scratch.precise[i] - penalty * scratch.weights[members[i]] * support.signs[i]))
    return max(unexplained, 0.0), worst
