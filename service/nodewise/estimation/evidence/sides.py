"""One z for each pair, from least squares at both of its ends. The pooling is our own.

The side of node j tests whether k adds to j's other neighbours: by their partial correlation, or by Wilks' lambda where
a node has several columns. Let a_j be the sd of k given those neighbours, over the sd of k given its own other
neighbours. Without an edge, z_j and z_k have the correlation 1 / (a_j a_k); with one, their means are as a_j to a_k.
The most powerful sum therefore weighs z_j by a_j - 1 / a_j: a leaf says more about its hub than the hub says about it.
"""

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.cholesky import DEPENDENT, factorise
from nodewise.estimation.data.gram import Gram
from nodewise.estimation.graph.edges import partners_of
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.models.gaussian.regressions import terms_of
from nodewise.estimation.models.gaussian.solver.support import (
    Support,
    Terms,
    append,
    dot,
    empty_support,
    entry,
    forward,
)
from nodewise.runtime.compiled import ZERO, kernel, step
from nodewise.runtime.pool import Pool

LEAST_SIDE_WEIGHT = 0.05
"""Added to both sides' weights, so that two sides with the same neighbours count equally."""

_Z, _FREEDOM, _SIZE, _PREDICTOR_VARIANCE, _RESPONSE_VARIANCE = range(5)
"""What is kept of each side. The variances are those given the other neighbours. A side that is not tested has 0s."""
_NOISE = 1e-8
"""Added to the variance of each of a response's several columns, so that a perfect fit has a finite score."""


class Sides:
    """Scores some pairs under one graph after another, redoing only the nodes whose neighbours changed."""

    def __init__(self, model: NodeModel, sources: Indices, targets: Indices, n: Floats, pool: Pool) -> None:
        """The pairs ascend, and `n` holds their effective sample sizes."""
        self._model, self._pool, self._terms = model, pool, terms_of(model.linear)
        self._indptr, self._partners, self._pairs = partners_of(sources, targets, model.sample.p)
        self._n, design = n[self._pairs], model.sample.design
        if not design.unrestricted:
            self._n[~design.allows(np.arange(model.sample.p).repeat(np.diff(self._indptr)), self._partners)] = -1.0
        self._sides, self._joined = np.zeros((len(self._pairs), 5)), np.full(len(self._pairs), -1, np.int8)

    def given(self, graph: Mask) -> tuple[Floats, Floats]:
        """Return each pair's z and partial correlation, given both ends' other neighbours among the pairs `graph`.

        Without an edge, z is standard normal. With a categorical end it is |z|, and the size is Cramer's V.
        """
        linear, coding, sides = self._model.linear, self._model.coding, self._sides
        model = (linear.gram, self._terms, coding.starts, float(linear.effective_n))
        lists = (self._indptr, self._partners, self._n, graph[self._pairs])

        def update(start: int, stop: int) -> None:
            _update(*model, *lists, self._joined, sides, start, stop)

        size = (1 + 2 * np.count_nonzero(graph) / coding.size) * linear.p / coding.size
        seconds = len(sides) * (1e-7 + size * (size + linear.gram.columns.shape[1]) * 3e-10)
        self._pool.over_nodes(update, coding.size, seconds)
        if coding.contrasts:
            sides = sides.copy()
            sides[:, _Z] = np.copysign(normal_deviates(sides[:, _Z] ** 2, sides[:, _FREEDOM]), sides[:, _Z])
        return _pooled(sides, self._pairs)


def normal_deviates(chi_squares: Floats, freedom: Floats | Indices) -> Floats:
    """Return the |z| that is as rare as each chi-square."""
    z, several = np.sqrt(chi_squares), freedom > 1
    if several.any():
        from scipy.special import chdtrc, ndtri

        values, degrees = chi_squares[several], freedom[several]
        tails = chdtrc(degrees, values)
        # Where the tail underflows, the leading terms of its expansion serve.
        far = np.sqrt(np.maximum(values - (degrees - 1) * (1 + np.log(np.maximum(values / degrees, 1.0))), 0.0))
        z[several] = np.where(tails > 1e-300, -ndtri(tails / 2), far)
    return z


@step
def chi_square(correlation: float, n: float, given: int) -> float:
    """Bartlett's (1938) statistic for one partial correlation, which is accurate far into the tail for small n too."""
    return -max(n - given - 2.5, 0.0) * np.log(max(1 - correlation * correlation, DEPENDENT))


@kernel
def _update(
    gram: Gram,
    terms: Terms,
    starts: Indices,
    rows: float,
    indptr: Indices,
    partners: Indices,
    n: Floats,
    graph: Mask,
    joined: np.ndarray,
    sides: Floats,
    first: int,
    last: int,
) -> None:
    """`starts` places each node's columns in the Gram matrix. A side with a negative n is not tested."""
    widest = 1
    for node in range(len(starts) - 1):
        widest = max(widest, starts[node + 1] - starts[node])
    room = min(len(gram.strongest), gram.rank + 1) + widest
    support, work, blocks = empty_support(room), np.empty((3, widest, room)), np.empty((2, widest, widest))
    places = np.empty((len(starts), 2), np.int64)
    for node in range(first, last):
        start, stop, changed, size = indptr[node], indptr[node + 1], False, ZERO
        for side in range(start, stop):
            changed |= joined[side] != graph[side]
            joined[side] = graph[side]
        if not changed:
            continue
        own, whitened = starts[node], work[0, : starts[node + 1] - starts[node]]
        for at in range(terms.indptr[own], terms.indptr[own + 1]):
            if terms.known[at] and size < room - widest - 1:
                size = _with_columns(gram, support, size, terms.exceptions[at], terms.exceptions[at] + 1, own, whitened)
        for side in range(start, stop):
            low, high, places[side - start, 0] = starts[partners[side]], starts[partners[side] + 1], size
            if graph[side] and n[side] >= 0 and size < rows / 2 and size + high - low < room - widest:
                size = _with_columns(gram, support, size, low, high, own, whitened)
            places[side - start, 1] = size
        for side in range(start, stop):
            if n[side] < 0:
                continue
            (low, high), parts = places[side - start], work[1, : len(whitened)]
            if low < high:
                rank, variance = high - low, _as_member(support, size, low, high, whitened, work[2], parts)
            else:
                partner = partners[side]
                rank = _with_columns(gram, support, size, starts[partner], starts[partner + 1], own, whitened) - size
                variance = DEPENDENT
                for k in range(rank):
                    variance += 1 / support.reciprocals[size + k] ** 2
                    for r in range(len(whitened)):
                        parts[r, k] = whitened[r, size + k]
            _test(gram, own, whitened, size, parts, rank, low < high, n[side], blocks, sides[side])
            sides[side, _PREDICTOR_VARIANCE] = variance / max(rank, 1)


@step
def _with_columns(gram: Gram, support: Support, size: int, low: int, high: int, own: int, whitened: Floats) -> int:
    """Append those of these columns that are independent, and return the new size.

    Row r of `whitened` holds the correlations of the response's column r with the orthogonalised members.
    """
    for column in range(low, high):
        if append(gram, support, size, column, own, 1.0) >= DEPENDENT:
            row = support.lower[size * (size + 1) // 2 :]
            for r in range(len(whitened)):
                product = entry(gram, column, own + r) if r else support.targets[size]
                whitened[r, size] = (product - dot(whitened[r, :size], row)) * support.reciprocals[size]
            size += 1
    return size


@step
def _as_member(
    support: Support, size: int, low: int, high: int, whitened: Floats, basis: Floats, parts: Floats
) -> float:
    """Fill in the response's covariances with what the other members leave of these, and return that variance."""
    variance = 0.0
    for k in range(high - low):
        vector = basis[k, :size]
        for i in range(size):
            vector[i] = i == low + k
        forward(support, low + k, size, vector)
        for earlier in range(k):
            overlap = dot(vector, basis[earlier])
            for i in range(size):
                vector[i] -= overlap * basis[earlier, i]
        sd = 1 / np.sqrt(dot(vector, vector))
        for i in range(size):
            vector[i] *= sd
        for r in range(len(whitened)):
            parts[r, k] = dot(vector, whitened[r])
        variance += sd * sd
    return variance


@step
def _test(
    gram: Gram,
    own: int,
    whitened: Floats,
    size: int,
    parts: Floats,
    rank: int,
    is_member: bool,
    n: float,
    blocks: Floats,
    side: Floats,
) -> None:
    """Compare the response's residual covariance without the predictor and with it."""
    without, with_predictor, width = blocks[0], blocks[1], len(whitened)
    for r in range(width):
        for s in range(r + 1):
            left = (1.0 if r == s else entry(gram, own + r, own + s)) - dot(whitened[r, :size], whitened[s])
            if r == s:
                left = max(left, DEPENDENT) + _NOISE * (width > 1)
            explained = dot(parts[r, :rank], parts[s])
            without[r, s] = left + explained * is_member
            with_predictor[r, s] = without[r, s] - explained
    log_wilks, columns, variance = 0.0, 1, without[0, 0]
    if width == 1:
        log_wilks = np.log(max(with_predictor[0, 0] / variance, DEPENDENT))
    else:
        factorise(without, width, 0.0)
        factorise(with_predictor, width, 0.0)
        columns, variance = 0, DEPENDENT
        for r in range(width):
            if 10 * _NOISE < without[r, r] ** 2 < np.inf:
                ratio = with_predictor[r, r] / without[r, r]
                log_wilks += np.log(ratio * ratio if ratio < np.inf else DEPENDENT)
                columns, variance = columns + 1, variance + without[r, r] ** 2
    gain, given = max(-log_wilks, 0.0), size - rank * is_member
    sign = -1.0 if width == rank == 1 and parts[0, 0] < 0 else 1.0
    side[_Z] = sign * np.sqrt(max(n - given - 1.5 - (columns + rank) / 2, 0.0) * gain)
    side[_SIZE] = sign * np.sqrt(-np.expm1(-gain / max(min(columns, rank), 1)))
    side[_FREEDOM], side[_RESPONSE_VARIANCE] = columns * rank, variance / max(columns, 1)


@kernel
def _pooled(sides: Floats, pairs: Indices) -> tuple[Floats, Floats]:
    """A pair with one side is judged by that alone."""
    z, sizes, other_side = np.empty(len(pairs) // 2), np.empty(len(pairs) // 2), np.full(len(pairs) // 2, -1)
    for place, pair in enumerate(pairs):
        if other_side[pair] < 0:
            other_side[pair] = place
            continue
        first, second = sides[other_side[pair]], sides[place]
        if first[_PREDICTOR_VARIANCE] == 0 or second[_PREDICTOR_VARIANCE] == 0:
            z[pair], sizes[pair] = first[_Z] + second[_Z], first[_SIZE] + second[_SIZE]
            continue
        a = np.sqrt(max(first[_PREDICTOR_VARIANCE] / second[_RESPONSE_VARIANCE], 1.0))
        b = np.sqrt(max(second[_PREDICTOR_VARIANCE] / first[_RESPONSE_VARIANCE], 1.0))
        u, v = a - 1 / a + LEAST_SIDE_WEIGHT, b - 1 / b + LEAST_SIDE_WEIGHT
        # Scores with several degrees of freedom have no sign, and are taken to agree in full.
        agreement = 1.0 if max(first[_FREEDOM], second[_FREEDOM]) > 1 else 1 / (a * b)
        z[pair] = (u * first[_Z] + v * second[_Z]) / np.sqrt(u * u + v * v + 2 * u * v * agreement)
        # A side's own correlation is a times the pair's, as its z is.
        sizes[pair] = (u * first[_SIZE] / a + v * second[_SIZE] / b) / (u + v)
    return z, sizes
