"""Tests given the neighbours that the lasso selects, for when rows are too few to condition on all nodes.

From j's side, r is the partial correlation of j and k given j's other neighbours. With a^2 the share of k's variance,
given those and j, that k's own neighbours leave unexplained, r a estimates the partial correlation given all nodes,
with variance a^2 / n. The two sides' errors correlate by a_j a_k, and generalised least squares joins them.

Chance neighbours make this too bold, and so do real ones that were missed. So it is done twice, with a strict and a
lenient selection, and the weaker evidence counts. Estimates are the mean of the two, and their gap widens the
interval. The method is our own, and related to double selection (Belloni, Chernozhukov and Hansen 2014).

A selection is the support on a node's lasso path with the least n log RSS + k cost, by least squares. Its cost is the
chi-square that a stated number of unrelated columns would pass by chance.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.cholesky import DEPENDENT
from nodewise.estimation.data.collinearity import revealed
from nodewise.estimation.data.gram import Gram
from nodewise.estimation.data.moments import SECONDS_PER_PRODUCT
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.design import Design
from nodewise.estimation.evidence.sample_sizes import SampleSizes
from nodewise.estimation.graph.edges import edges_of
from nodewise.estimation.inference.pair_test import (
    LARGEST_CORRELATION,
    Places,
    TestedBlock,
    normal_p_values,
    normal_score,
)
from nodewise.estimation.models.gaussian.regressions import homotopy, lasso_path
from nodewise.estimation.models.gaussian.solver.homotopy import Homotopy
from nodewise.estimation.models.gaussian.solver.support import (
    append,
    empty_support,
    least_squares,
    variance_given_others,
)
from nodewise.estimation.sparse import Sparse, offsets
from nodewise.runtime.compiled import ZERO, kernel
from nodewise.runtime.pool import Pool


class _Side(NamedTuple):
    """Node j is the row, and k the column."""

    correlations: Floats
    """r: of j and k, given j's other neighbours."""
    others: Floats
    """The variance of k that j's other neighbours leave."""
    own: Floats
    """The variance of j that its neighbours and k leave."""
    terms: Floats
    """The number of j's other neighbours."""
    fitted: Mask
    """Whether the design has this side. If not, the other side decides alone."""

    def at(self, places: Places) -> "_Side":
        return _Side._make(part[places] for part in self)

    def mirrored(self) -> "_Side":
        return _Side._make(part.T for part in self)


@dataclass(frozen=True)
class NeighbourhoodTest:
    gram: Gram
    sizes: SampleSizes
    strict: Sparse
    lenient: Sparse
    design: Design

    @property
    def seconds_per_pair(self) -> float:
        products = 2 * (1 + len(self.lenient.indices) / self.gram.size) * self.gram.columns.shape[1]
        return 1.5e-7 + products * SECONDS_PER_PRODUCT

    def block(self, rows: Indices, columns: Indices) -> TestedBlock:
        forward, backward = self._sides(rows, columns), self._sides(columns, rows)
        counts = self.sizes.between(rows[:, None], columns)
        strict, lenient = ((one, other.mirrored()) for one, other in zip(forward, backward, strict=True))
        scores = np.minimum(_joint_scores(*strict, counts), _joint_scores(*lenient, counts))

        def estimates_at(places: Places) -> tuple[Floats, Floats]:
            (first, first_variance), (second, second_variance) = (
                _joint_estimates(one.at(places), other.at(places), counts[places]) for one, other in (strict, lenient)
            )
            return (first + second) / 2, np.sqrt((first_variance + second_variance + (first - second) ** 2) / 2)

        return TestedBlock(scores, normal_p_values(scores), estimates_at)

    def _sides(self, nodes: Indices, partners: Indices) -> list[_Side]:
        """Under the strict selection and the lenient one."""
        selections, needed = (self.strict, self.lenient), np.zeros(self.gram.size, bool)
        needed[nodes] = True
        for selection in selections:
            needed[selection.indices[selection.indptr[nodes[0]] : selection.indptr[nodes[-1] + 1]]] = True
        block, row_of = self.gram.between(np.flatnonzero(needed), partners), np.cumsum(needed) - 1
        fitted = self.design.allows(nodes[:, None], partners)
        return [
            _Side(*_condition(self.gram, selection.indptr, selection.indices, nodes, partners, block, row_of), fitted)
            for selection in selections
        ]


def _shares(one: _Side, other: _Side) -> tuple[Floats, Floats, Floats, Floats]:
    """Each side's a, and the weights of the two sides' scores, scaled so that their sum has variance 1."""
    a = np.sqrt(np.minimum(other.own / (one.others * (1 - one.correlations**2)), 1 - 1e-6))
    b = np.sqrt(np.minimum(one.own / (other.others * (1 - other.correlations**2)), 1 - 1e-6))
    first, second = 1 / a - a, 1 / b - b
    if not (both := one.fitted & other.fitted).all():
        a, b = np.where(both, a, 1.0), np.where(both, b, 1.0)
        first, second = np.where(both, first, one.fitted), np.where(both, second, ~one.fitted)
    scale = 1 / np.sqrt(first * first + second * second + 2 * a * b * first * second)
    return a, b, first * scale, second * scale


def _freedom(side: _Side, counts: Floats) -> Floats:
    return np.maximum(counts - side.terms - 2, 1.0)


def _joint_scores(one: _Side, other: _Side, counts: Floats) -> Floats:
    _, _, first, second = _shares(one, other)
    return np.abs(
        first * normal_score(one.correlations, _freedom(one, counts))
        + second * normal_score(other.correlations, _freedom(other, counts))
    )


def _joint_estimates(one: _Side, other: _Side, counts: Floats) -> tuple[Floats, Floats]:
    """The partial correlation, and the variance of its Fisher transform."""
    a, b, first, second = _shares(one, other)
    precision = first / a + second / b
    rho = (first * one.correlations + second * other.correlations) / precision
    freedom = np.maximum((_freedom(one, counts) + _freedom(other, counts)) / 2 - 1, 1e-6)
    # By the delta method; the second term is the error in a, which counts only where there is an edge.
    null_variance = 1 / precision**2
    return rho, (null_variance + rho**2 * np.maximum(1 - null_variance, 0)) / freedom


@kernel
def _condition(
    gram: Gram, indptr: Indices, indices: Indices, nodes: Indices, partners: Indices, block: Floats, row_of: Indices
) -> tuple[Floats, Floats, Floats, Floats]:
    """The fields of a `_Side`. Row `row_of[j]` of `block` holds j's correlations with the partners."""
    shape, room = (len(nodes), len(partners)), 1
    correlations, others, own, terms = np.empty(shape), np.ones(shape), np.empty(shape), np.empty(shape)
    for node in nodes:
        room = max(room, indptr[node + 1] - indptr[node] + 1)
    support, whitened, unit = empty_support(room), np.empty((room, len(partners))), np.empty(room)
    position = np.full(len(gram.strongest), -1, np.int64)
    for row, node in enumerate(nodes):
        size = ZERO
        for neighbour in indices[indptr[node] : indptr[node + 1]]:
            if append(gram, support, size, neighbour, node, 1.0) >= DEPENDENT:
                position[neighbour] = size
                size += 1
        left = max(least_squares(support, size, support.coefficients), DEPENDENT)
        append(gram, support, size, node, node, 1.0)
        _whiten(support.lower, support.members[: size + 1], block, row_of, whitened, others[row])
        for column, partner in enumerate(partners):
            place = position[partner]
            if place < 0:
                variance = max(others[row, column], DEPENDENT)
                r = whitened[size, column] / np.sqrt(variance)
            else:
                variance, slope = variance_given_others(support, size, place, unit), support.coefficients[place]
                r = slope * np.sqrt(variance / (left + slope * slope * variance))
            r = min(max(r, -LARGEST_CORRELATION), LARGEST_CORRELATION)
            correlations[row, column], others[row, column] = r, variance
            own[row, column], terms[row, column] = (left * (1 - r * r), size) if place < 0 else (left, size - 1)
        for member in support.members[:size]:
            position[member] = -1
    return correlations, others, own, terms


@kernel
def _whiten(lower: Floats, members: Indices, block: Floats, row_of: Indices, whitened: Floats, others: Floats) -> None:
    """Correlate the partners with each member's residual on the earlier ones; all but the last reduce `others`."""
    for i in range(len(members)):
        factor, source, target = lower[i * (i + 1) // 2 :], block[row_of[members[i]]], whitened[i]
        for k in range(len(target)):
            target[k] = source[k] / factor[i]
        for t in range(i):
            weight, earlier = factor[t] / factor[i], whitened[t]
            for k in range(len(target)):
                target[k] -= weight * earlier[k]
        if i < len(members) - 1:
            for k in range(len(target)):
                others[k] -= target[k] * target[k]


_STRICT = 0.05  # the unrelated columns that a node's strict selection admits on average
_PATIENCE = 10.0  # a path ends once its criterion is this far above its minimum


def neighbourhood_test(sample: Sample, pool: Pool) -> tuple[Sample, NeighbourhoodTest]:
    """Also the sample, with any column set aside that turns out to be an exact combination of earlier ones."""
    # The scarcer the rows, the more real neighbours hide among chance ones.
    lenient = float(np.clip(2 * sample.nodes / sample.effective_n, 0.5, 3.0))
    costs = [NormalDist().inv_cdf(min(chance / sample.nodes, 0.5) / 2) ** 2 for chance in (_STRICT, lenient)]
    while True:
        steps = homotopy(sample, costs[1], _PATIENCE, pool)
        strict, unexplained = _select(sample, steps, costs[0], pool.silent())
        if not (combinations := revealed(sample.gram, strict, unexplained, sample.prepared)):
            break
        sample, pool = sample.without(combinations, pool), pool.silent()
    wider = _select(sample, steps, costs[1], pool.silent())[0]
    return sample, NeighbourhoodTest(
        sample.gram,
        SampleSizes.given_graph(sample, edges_of(strict), unexplained, pool.silent()),
        strict,
        wider,
        sample.design,
    )


def _select(sample: Sample, steps: Homotopy, cost: float, pool: Pool) -> tuple[Sparse, Floats]:
    """The supports, and the variance that least squares on each leaves."""
    owners = np.repeat(np.arange(sample.p), steps.counts)
    scores = sample.node_n[owners] * np.log(steps.unexplained) + steps.degrees * cost
    best = np.lexsort((scores, owners))[offsets(steps.counts)[:-1]]
    # A path that has run out ends at 0, where rounding would decide who else enters.
    penalties = np.maximum(steps.ends[best] * (1 + 1e-7), 1e-6 * steps.ends[best - 1])
    fits = lasso_path(sample, np.where(steps.degrees[best] > 0, penalties, np.inf)[None], pool)[0]
    return fits.coefficients, steps.unexplained[best]
