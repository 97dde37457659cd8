"""Two tests of whether a predictor adds to a node's other neighbours: by least squares, and by its own likelihood.

Both take a list of sides, that is, of responses with one predictor each, in which a response's sides are adjacent.
"""

from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.cholesky import DEPENDENT, factorise
from nodewise.estimation.data.gram import Gram
from nodewise.estimation.models.gaussian.solver.support import dot
from nodewise.estimation.models.glm.columns import Columns
from nodewise.estimation.models.glm.families import GAUSSIAN, LOGISTIC, MULTINOMIAL
from nodewise.estimation.models.glm.solver import Aim, fit, layout
from nodewise.runtime.compiled import ZERO, kernel, step

ROUGHLY = Aim(slack=0.1, prior=1 / 100)
"""The prior ends the search where levels are separated, and costs a test next to nothing."""

_NOISE = 1e-8
"""Added to a response's variance, so that a perfect fit has a finite score."""


class Linear(NamedTuple):
    """What the regression of a response's columns on a predictor's shows, given the other neighbours."""

    gains: Floats
    """Minus the logarithm of Wilks' lambda, with the sign of the first partial correlation."""
    response_ranks: Floats
    predictor_ranks: Floats
    given_ranks: Floats
    response_variances: Floats
    """What the other neighbours leave of a column, on average."""
    predictor_variances: Floats


@kernel
def likelihood_ratios(
    columns: Columns, indptr: Indices, neighbours: Indices, responses: Indices, predictors: Indices, aim: Aim
) -> Floats:
    """Return two rows: twice the gain in log likelihood, and the loss without the predictor.

    Between two nodes with levels, half a row's worth of the evidence is taken off, as Yates (1934) does for a table.
    To first order that is half the log odds. Without it, one coincidence of two rare levels would pass for an edge.
    """
    found, node = np.empty((2, len(responses))), -1
    terms, bounds, full, loss, no_residuals = indptr[:0], indptr[:0], columns.counts[:0], 0.0, columns.y[:0]
    for side, predictor in enumerate(predictors):
        if responses[side] != node:
            node = responses[side]
            terms = np.full(indptr[node + 1] - indptr[node] + 1, node)
            for place in range(1, len(terms)):
                terms[place] = neighbours[indptr[node] + place - 1]
            bounds = layout(columns, node, terms)[1]
            full = np.zeros(bounds[-1])
            loss = fit(columns, node, terms, np.zeros(len(terms)), aim, full, no_residuals)[0]
        others, count, kept, tested = np.full(len(terms) + 1, predictor), 0, 0, full[:0]
        b = np.zeros(len(full) + columns.classes[node] * (columns.starts[predictor + 1] - columns.starts[predictor]))
        for place, term in enumerate(terms):
            if term == predictor:
                tested = full[bounds[place] : bounds[place + 1]]
                continue
            others[count] = term
            count += 1
            for value in full[bounds[place] : bounds[place + 1]]:
                b[kept] = value
                kept += 1
        member = count < len(terms)
        count, kept = (count, kept) if member else (count + 1, len(b))
        other = fit(columns, node, others[:count], np.zeros(count), aim, b[:kept], no_residuals)[0]
        with_term, without = (loss, other) if member else (other, loss)
        gain = without - with_term - _log_odds(columns, node, predictor, tested if member else b[len(full) :]) / 2
        if columns.families[node] == GAUSSIAN:
            gain = columns.counts[node] / 2 * np.log(max(without, 1e-9) / max(with_term, 1e-9))
        found[0, side], found[1, side] = 2 * max(gain, 0.0), without
    return found


@step
def _log_odds(columns: Columns, node: int, predictor: int, b: Floats) -> float:
    """Return a term's largest log odds ratio, or 0 if either node has no levels."""
    largest, m = 0.0, columns.classes[node]
    if columns.families[node] in (LOGISTIC, MULTINOMIAL) and columns.families[predictor] in (LOGISTIC, MULTINOMIAL):
        for i in range(len(b)):
            largest = max(largest, abs(b[i]) * columns.spans[columns.starts[predictor] + i // m])
    return largest


@kernel
def wilks(
    gram: Gram, starts: Indices, indptr: Indices, neighbours: Indices, responses: Indices, predictors: Indices
) -> Floats:
    """Return the rows of `Linear`. `starts` places each node's columns in the Gram matrix.

    With the columns in the order given, predictor, response, one Cholesky factor holds all that is needed.
    """
    found, most, widest = np.zeros((6, len(responses))), 0, 0
    for node in range(len(starts) - 1):
        total = 0
        for other in neighbours[indptr[node] : indptr[node + 1]]:
            total += starts[other + 1] - starts[other]
        most, widest = max(most, total), max(widest, starts[node + 1] - starts[node])
    members, factor = np.empty(most + 2 * widest, np.int64), np.empty((most + 2 * widest, most + 2 * widest))
    left = np.empty((widest, widest))
    for side, node in enumerate(responses):
        predictor, first = predictors[side], ZERO
        for other in neighbours[indptr[node] : indptr[node + 1]]:
            first = first if other == predictor else _listed(members, first, starts, other)
        second = _listed(members, first, starts, predictor)
        size = _listed(members, second, starts, node)
        for i in range(size):
            for j in range(i + 1):
                factor[i, j] = _entry(gram, members[i], members[j]) + (_NOISE if i == j >= second else 0.0)
        factorise(factor, size, DEPENDENT)
        for i in range(second, size):
            for j in range(second, i + 1):
                left[i - second, j - second] = 0.0
                for k in range(first, j + 1):
                    left[i - second, j - second] += factor[i, k] * factor[j, k]
        factorise(left, size - second, DEPENDENT)
        gain = own = rank = variance = remaining = given = 0.0
        for i in range(size):
            if i >= second and 10 * _NOISE < left[i - second, i - second] ** 2 < np.inf:
                gain += 2 * np.log(left[i - second, i - second] / factor[i, i])
                own, remaining = own + 1, remaining + left[i - second, i - second] ** 2
            elif first <= i < second and factor[i, i] < np.inf:
                rank, variance = rank + 1, variance + factor[i, i] ** 2
            given += i < first and factor[i, i] < np.inf
        found[0, side], found[1, side], found[2, side] = np.copysign(gain, factor[second, first]), own, rank
        found[3, side], found[4, side], found[5, side] = given, remaining / max(own, 1), variance / max(rank, 1)
    return found


@step
def _listed(members: Indices, size: int, starts: Indices, node: int) -> int:
    for column in range(starts[node], starts[node + 1]):
        members[size] = column
        size += 1
    return size


@step
def _entry(gram: Gram, first: int, second: int) -> float:
    return gram.exact[first, second] if len(gram.exact) else dot(gram.columns[first], gram.columns[second])
