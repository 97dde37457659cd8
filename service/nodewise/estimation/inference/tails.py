"""Keeps skew and heavy tails from passing for edges.

In such data a few rows can carry a whole correlation, whose variance is then far above the Gaussian one. For
standardised columns x and y, the ratio of the two is about mean(x^2 y^2) / (1 + 2 r^2), and each test is widened by it.
This is a studentised correlation (DiCiccio and Romano 2017).
"""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices, Singles
from nodewise.estimation.data.moments import SECONDS_PER_PRODUCT
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.inference.pair_test import PairTest, Places, TestedBlock, normal_p_values
from nodewise.runtime.pool import Pool

_ROWS_PER_CHUNK = 2048
_CLEAR = 4.0
"""Standard errors by which the columns' mean shape must miss the Gaussian's."""


@dataclass(frozen=True)
class Widened:
    test: PairTest
    nodes: Indices
    columns: Singles
    """One row of length 1 for each of `nodes`."""
    carrying: Floats
    """For each of `nodes`, about how many rows carry its variance: 3 / sum x^4, which is n for a Gaussian column."""
    worst_first: Indices
    """The nodes that are furthest from Gaussian."""

    @property
    def seconds_per_pair(self) -> float:
        return self.test.seconds_per_pair + self.columns.shape[1] * SECONDS_PER_PRODUCT

    def block(self, rows: Indices, columns: Indices) -> TestedBlock:
        plain = self.test.block(rows, columns)
        first, second = np.searchsorted(self.nodes, rows), np.searchsorted(self.nodes, columns)
        n = self.columns.shape[1]
        correlations, squares = np.zeros((2, len(rows), len(columns)))
        for start in range(0, n, _ROWS_PER_CHUNK):
            x, y = (self.columns[places, start : start + _ROWS_PER_CHUNK] for places in (first, second))
            correlations += x @ y.T
            squares += (x * x) @ (y * y).T
        factors = np.sqrt(np.maximum(n * squares / (1 + 2 * correlations**2), 1.0))
        # Even a perfect fit of a few rows is only the evidence of a few rows.
        most = np.sqrt(np.maximum.outer(self.carrying[first], self.carrying[second]))
        scores = np.minimum(np.minimum(plain.scores, np.sqrt(n)) / factors, most)

        def estimates_at(places: Places) -> tuple[Floats, Floats]:
            estimates, errors = plain.estimates_at(places)
            return estimates, errors * factors[places]

        return TestedBlock(
            scores, np.where(scores < plain.scores, normal_p_values(scores), plain.p_values), estimates_at
        )


def widened(test: PairTest, sample: Sample, pool: Pool) -> Widened | None:
    """None if the columns look Gaussian, or there are no rows to tell by."""
    nodes = np.flatnonzero(sample.usable)
    if sample.prepared is None or len(nodes) < 2:
        return None
    columns = sample.unit_columns(pool)
    n = sample.n
    present = np.full(len(nodes), n) if sample.overlaps is None else sample.overlaps.diagonal()[nodes]
    cubes, fourths = (
        np.einsum(",".join(["ji"] * power) + "->j", *[columns] * power, dtype=np.float64) for power in (3, 4)
    )
    skew, excess = cubes * np.sqrt(present), fourths * present - 3 * (present - 1) / (present + 1)
    lopsided, heavy = skew**2 * (present + 6) / 6, excess * np.sqrt((present + 15) / 24)
    if max((lopsided.mean() - 1) / np.sqrt(2), heavy.mean()) * np.sqrt(len(nodes)) < _CLEAR:
        return None
    misses = lopsided + np.maximum(heavy, 0) ** 2
    order = np.argsort(-misses, kind="stable")
    return Widened(test, nodes, columns, 3 / fourths, nodes[order[: max(np.count_nonzero(misses > _CLEAR**2), 1)]])
