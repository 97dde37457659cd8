"""A z for any pair of nodes, given both ends' other neighbours in a graph. The method is our own.

Least squares on the Gram matrix scores every pair, by Wilks' lambda where a node has several columns. That is quick and
allows for gaps, but it is too bold for rare levels, and it mistakes the curve of a link for an edge. So a pair that
stands out and has a discrete end is tested again by that end's own likelihood, and the weaker evidence counts.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.evidence.old_sides import ROUGHLY, Linear, likelihood_ratios, wilks
from nodewise.estimation.evidence.sample_sizes import given_graph
from nodewise.estimation.graph.edges import Edges
from nodewise.estimation.models.glm.families import GAUSSIAN, POISSON
from nodewise.estimation.models.glm.regressions import seconds_to_fit
from nodewise.estimation.sparse import Sparse
from nodewise.runtime.pool import Pool

if TYPE_CHECKING:
    from nodewise.estimation.models.glm.model import MixedModel

WORTH_CONFIRMING = 2.2

_LEAST_WEIGHT = 0.05
_LITTLE_LEFT = 0.3
_CERTAIN = 7.0


@dataclass(frozen=True)
class RowsBehind:
    """How many rows each pair's linear evidence is worth."""

    n: float
    table: Floats | None = None
    """Where the correlations allow for gaps, that number for all pairs."""
    present: np.ndarray | None = None
    """Where gaps were filled, which cells were there, as a row of bits for each node. Filling allows for gaps that fall
    at random, but it would make up the evidence on two columns that are seldom present together."""
    rows: int = 1

    @classmethod
    def of(cls, model: "MixedModel", graph: Edges, pool: Pool) -> "RowsBehind":
        linear, firsts, rows = model.linear, model.coding.starts[:-1], model.sample.rows
        if linear.overlaps is not None:
            observations = given_graph(
                linear, model.coding.between_columns(graph, linear.usable)[0], np.ones(linear.p), pool
            )
            return cls(linear.effective_n, observations.between(firsts, firsts) / linear.shrinkage)
        if rows.source is None or not (absent := np.isnan(rows.source.values)).any():
            return cls(linear.effective_n)
        return cls(linear.effective_n, present=np.packbits(~absent.T, axis=1), rows=len(rows))

    def between(self, first: Indices, second: Indices) -> Floats:
        if self.present is not None:
            one, other = self.present[first], self.present[second]
            shared, a, b = (np.bitwise_count(bits).sum(axis=1, dtype=np.float64) for bits in (one & other, one, other))
            return self.n * np.minimum(shared * self.rows / np.maximum(a * b, 1), 1)
        return np.full(len(first), self.n) if self.table is None else self.table[first, second]


def linear_sides(
    model: "MixedModel", neighbours: Sparse, responses: Indices, predictors: Indices, pool: Pool
) -> Floats:
    """Return the rows of a `Linear`."""
    gram, starts, found = model.linear.gram, model.coding.starts, np.empty((len(Linear._fields), len(responses)))

    def fill(start: int, stop: int) -> None:
        found[:, start:stop] = wilks(gram, starts, *neighbours[:2], responses[start:stop], predictors[start:stop])

    size = (2 + len(neighbours.indices) / neighbours.size) * starts[-1] / neighbours.size
    pool.over_nodes(fill, len(responses), len(responses) * size**2 * (size + 30 + gram.columns.shape[1]) * 1e-10)
    return found


def linear_scores(
    model: "MixedModel", neighbours: Sparse, ends: Indices, n: Floats, pool: Pool
) -> tuple[Floats, Floats]:
    """Return each pair's z and partial correlation, from both ends."""
    one, other = (Linear(*linear_sides(model, neighbours, a, b, pool)) for a, b in (ends, ends[::-1]))
    return pooled(one, other, n)


def pooled(one: Linear, other: Linear, n: Floats) -> tuple[Floats, Floats]:
    """Join both ends' tests into a z and a partial correlation. An end that may not test has ranks of 0.

    The end whose neighbours explain less of the other weighs more, as in the Gaussian model.
    """
    a, b = (
        np.sqrt(np.maximum(side.predictor_variances / np.maximum(end.response_variances, 1e-10), 1.0))
        for side, end in ((one, other), (other, one))
    )
    u, v = (
        (ratio - 1 / ratio + _LEAST_WEIGHT) * (side.response_ranks * side.predictor_ranks > 0) + 1e-12
        for ratio, side in ((a, one), (b, other))
    )
    (first, first_size), (second, second_size) = _score(one, n), _score(other, n)
    # With several degrees of freedom the scores have no sign, and are taken to agree in full.
    signed = np.maximum(one.response_ranks * one.predictor_ranks, other.response_ranks * other.predictor_ranks) <= 1
    z = (u * first + v * second) / np.sqrt(u * u + v * v + 2 * u * v / np.where(signed, a * b, 1.0))
    # The first partial correlation lends such a score its sign, so that chance gives either sign equally often.
    return np.where(signed, z, np.copysign(z, one.gains + other.gains)), (u * first_size + v * second_size) / (u + v)


def _score(side: Linear, n: Floats) -> tuple[Floats, Floats]:
    """By Bartlett's (1938) chi-square. The size is Cramer's V if the canonical correlations are equal."""
    own, other = side.response_ranks, side.predictor_ranks
    gains, signs = np.abs(side.gains), np.where(own * other == 1, np.sign(side.gains), 1.0)
    chi_squares = np.maximum(n - side.given_ranks - 1.5 - (own + other) / 2, 0.0) * gains
    return signs * deviates(chi_squares, own * other), signs * np.sqrt(
        -np.expm1(-gains / np.maximum(np.minimum(own, other), 1))
    )


def deviates(chi_squares: Floats, freedom: Floats | Indices) -> Floats:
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


def confirmed(model: "MixedModel", neighbours: Sparse, ends: Indices, able: Mask, pool: Pool) -> Floats:
    """Return the |z| of each pair's likelihood ratio, at the discrete end that has the smaller regression.

    An end that its other neighbours mostly determine has little to say, so the other end is asked too.
    Both arrays are 2 x pairs. `able` says which ends may be regressed on the other, as a discrete one must.
    """
    columns = model.columns
    sizes = np.bincount(neighbours.rows, model.coding.widths[neighbours.indices], neighbours.size)
    costs = np.where(able & (columns.families[ends] != GAUSSIAN), ((sizes + 1) * columns.classes)[ends], np.inf)
    asked, other = np.where(costs[0] <= costs[1], ends, ends[::-1])
    z, left = _likelihood_scores(model, neighbours, asked, other, pool)
    again = (left < _LITTLE_LEFT * model.null_losses[asked]) & (columns.families[asked] != POISSON) & able.all(axis=0)
    again &= z < _CERTAIN
    if again.any():
        z[again] = np.maximum(z[again], _likelihood_scores(model, neighbours, other[again], asked[again], pool)[0])
    return z


def _likelihood_scores(
    model: "MixedModel", neighbours: Sparse, responses: Indices, predictors: Indices, pool: Pool
) -> tuple[Floats, Floats]:
    """Return each side's |z|, and the response's loss without the predictor."""
    columns, sample, widths = model.columns, model.sample, model.coding.widths
    order, found = np.argsort(responses, kind="stable"), np.empty((2, len(responses)))

    def fill(start: int, stop: int) -> None:
        sides = order[start:stop]
        found[:, sides] = likelihood_ratios(columns, *neighbours[:2], responses[sides], predictors[sides], ROUGHLY)

    seconds = seconds_to_fit(columns, neighbours.counts * widths.mean()) * len(order) / sample.p / 2
    pool.over_nodes(fill, len(order), seconds)
    worth = np.minimum(sample.effective_n / columns.counts[responses], 1.0)
    return deviates(found[0] * worth, widths[responses] * widths[predictors]), found[1]
