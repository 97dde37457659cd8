"""What a test answers for a rectangle of pairs, and the exact test: least squares of each node on all the others."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.errors import InputError
from nodewise.estimation.cholesky import DEPENDENT
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.evidence.sample_sizes import SampleSizes

Places = tuple[Indices, ...]
"""Rows and columns within a block."""

LARGEST_CORRELATION = 1 - 1e-12


class TestedBlock(NamedTuple):
    """Entries that pair a node with itself mean nothing."""

    scores: Floats
    """|z|, where z is standard normal for a pair with no edge."""
    p_values: Floats
    estimates_at: Callable[[Places], tuple[Floats, Floats]]
    """Some pairs' partial correlations, and the standard errors of their Fisher transforms."""


class PairTest(Protocol):
    @property
    def seconds_per_pair(self) -> float: ...

    def block(self, rows: Indices, columns: Indices) -> TestedBlock:
        """Both list usable nodes, in ascending order."""


@dataclass(frozen=True)
class Testing:
    """The test that a model offers for its pairs."""

    test: PairTest
    method: Literal["exact", "nodewise"]
    summary: str
    sample: Sample
    """With any further columns set aside that turned out to be combinations of others."""
    widened_for: Indices | None = None
    """If the test allows for skew or heavy tails, the nodes that are furthest from Gaussian."""


def normal_score(correlations: Floats, freedom: Floats) -> Floats:
    """The normal deviate that matches a correlation's t test (Wallace 1959). Fisher's z overstates the far tail."""
    return np.copysign(np.sqrt(np.log1p(-(correlations**2)) * (0.5 - freedom)), correlations)


def normal_p_values(scores: Floats) -> Floats:
    from scipy.special import erfc

    return erfc(scores * np.sqrt(0.5))


@dataclass(frozen=True)
class ExactTest:
    """t = r sqrt((n - p) / (1 - r^2)), with r the sample partial correlation."""

    nodes: Indices
    """The predictors, on which every test conditions."""
    partial_correlations: Floats
    """Of each node with each of `nodes`."""
    sizes: SampleSizes
    seconds_per_pair: float = 4e-7

    def block(self, rows: Indices, columns: Indices) -> TestedBlock:
        from scipy.special import stdtr

        (left, own), (top, other) = self._with_predictors(rows, columns), self._with_predictors(columns, rows)
        r = np.where(own, left, top.T)
        variables = len(self.nodes) + ~(own & other[:, None])
        freedom = np.maximum(self.sizes.between(rows[:, None], columns) - variables, 1.0)

        def estimates_at(places: Places) -> tuple[Floats, Floats]:
            return r[places], 1 / np.sqrt(np.maximum(freedom[places] - 1, 1e-6))

        p_values = 2 * stdtr(freedom, -np.abs(r) * np.sqrt(freedom / (1 - r * r)))
        return TestedBlock(np.abs(normal_score(r, freedom)), p_values, estimates_at)

    def _with_predictors(self, nodes: Indices, partners: Indices) -> tuple[Floats, Mask]:
        """Return the partial correlations, and which of the partners are predictors, for whom they are valid."""
        places = np.minimum(np.searchsorted(self.nodes, partners), len(self.nodes) - 1)
        return self.partial_correlations[np.ix_(nodes, places)], self.nodes[places] == partners


def exact_test(sample: Sample) -> ExactTest:
    offered = sample.design.offered(sample.usable)
    nodes, others = np.flatnonzero(offered), np.flatnonzero(sample.usable & ~offered)
    if not (sample.independent or (len(others) and _independent(sample, nodes))):
        raise InputError(
            f"Least squares on all other nodes needs more rows than columns, and there are {sample.n:,} rows for "
            f"{len(nodes):,} columns."
        )
    precision = np.linalg.inv(sample.gram.between(nodes, nodes))
    inflations, across = precision.diagonal(), sample.gram.between(others, nodes)
    slopes, unexplained = np.zeros((sample.p, len(nodes))), np.ones(sample.p)
    slopes[nodes], slopes[others] = precision / -inflations[:, None], across @ precision
    slopes[nodes, np.arange(len(nodes))] = 0.0
    unexplained[nodes] = 1 / inflations
    unexplained[others] = np.maximum(1 - (slopes[others] * across).sum(axis=1), DEPENDENT)
    square = np.zeros((sample.p, sample.p if sample.overlaps is not None else 0))
    if sample.overlaps is not None:
        square[:, nodes] = slopes
        square = square[np.ix_(sample.usable, sample.usable)]
    sizes = SampleSizes.given_slopes(sample, square, unexplained[sample.usable])
    r = slopes / np.sqrt(inflations)
    r /= np.sqrt(unexplained[:, None] + r * r * ~offered[:, None])
    return ExactTest(nodes, np.clip(r, -LARGEST_CORRELATION, LARGEST_CORRELATION, out=r), sizes)


def _independent(sample: Sample, nodes: Indices) -> bool:
    """Say whether these predictors are linearly independent, with rows to spare, though all the columns are not."""
    return len(nodes) + 2 < sample.effective_n and np.linalg.eigvalsh(sample.gram.between(nodes, nodes))[0] > DEPENDENT
