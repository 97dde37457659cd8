"""Keeps skew and heavy tails from passing for edges.

In such data a few rows can carry a whole correlation, whose variance is then far above the Gaussian one. For
standardised columns x and y, the ratio of the two is about mean(x^2 y^2) / (1 + 2 r^2), and each test is widened by it.
"""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices, Singles
from nodewise.estimation.inference.tile import PairTest, Places, Tile, normal_p_values
from nodewise.estimation.moments import SECONDS_PER_PRODUCT
from nodewise.estimation.pool import Pool
from nodewise.estimation.sample import Sample

_CLEAR = 4.0
"""Standard errors by which the columns' mean shape must miss the Gaussian's."""


@dataclass(frozen=True)
class Widened:
    test: PairTest
    nodes: Indices
    columns: Singles
    """One row of length 1 for each of `nodes`."""
    worst_first: Indices
    """The nodes that are furthest from Gaussian."""

    @property
    def seconds_per_pair(self) -> float:
        return self.test.seconds_per_pair + self.columns.shape[1] * SECONDS_PER_PRODUCT

    def tile(self, rows: Indices, columns: Indices) -> Tile:
        plain = self.test.tile(rows, columns)
        x, y = (self.columns[np.searchsorted(self.nodes, nodes)] for nodes in (rows, columns))
        n, xx, yy = x.shape[1], x * x, y * y
        ratios = n * (xx @ yy.T) / (1 + 2 * (x @ y.T) ** 2)
        factors = np.sqrt(np.maximum(ratios, 1.0), dtype=np.float64)
        # A near-perfect fit of a few rows is still the evidence of a few rows. 3 / sum x^4 is n for a Gaussian column.
        carrying = 3 / np.minimum.outer(np.vecdot(xx, xx), np.vecdot(yy, yy))
        scores = np.minimum(np.minimum(plain.scores, np.sqrt(n)) / factors, np.sqrt(carrying))

        def sizes(places: Places) -> tuple[Floats, Floats]:
            estimates, errors = plain.sizes(places)
            return estimates, errors * factors[places]

        return Tile(scores, np.where(scores < plain.scores, normal_p_values(scores), plain.p_values), sizes)


def widened(test: PairTest, sample: Sample, pool: Pool) -> Widened | None:
    """None if the columns look Gaussian, or there are no rows to tell by."""
    nodes = np.flatnonzero(sample.usable)
    if sample.values is None or len(nodes) < 2:
        return None
    columns = sample.unit_columns(pool)
    n = sample.n
    present = np.full(len(nodes), n) if sample.overlaps is None else sample.overlaps.diagonal()[nodes]
    skew = np.einsum("jr,jr,jr->j", columns, columns, columns) * np.sqrt(present)
    excess = np.einsum("jr,jr,jr,jr->j", columns, columns, columns, columns) * present - 3 * (present - 1) / (
        present + 1
    )
    lopsided, heavy = skew**2 * (present + 6) / 6, excess * np.sqrt((present + 15) / 24)
    if max((lopsided.mean() - 1) / np.sqrt(2), heavy.mean()) * np.sqrt(len(nodes)) < _CLEAR:
        return None
    misses = lopsided + np.maximum(heavy, 0) ** 2
    order = np.argsort(-misses, kind="stable")
    return Widened(test, nodes, columns, nodes[order[: max(np.count_nonzero(misses > _CLEAR**2), 1)]])
