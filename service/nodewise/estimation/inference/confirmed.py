"""A test of every pair that is held to the second tests of the default rule, given the neighbours that it selects."""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.evidence.coarse import CoarseCorrection
from nodewise.estimation.evidence.confirmation import WORTH_CONFIRMING, LikelihoodCorrection
from nodewise.estimation.evidence.scores import pair_sizes
from nodewise.estimation.evidence.sides import Sides
from nodewise.estimation.inference.pair_test import LARGEST_CORRELATION, PairTest, Places, TestedBlock, normal_p_values
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.pairs import ends_of, keys_of
from nodewise.runtime.pool import SERIAL


@dataclass(frozen=True)
class ConfirmedTest:
    """Pairs of single columns start from the test `linear`, and those with a categorical end from Wilks' lambda."""

    model: NodeModel
    linear: PairTest
    graph: Indices
    """The keys of the pairs that are conditioned on."""

    @property
    def seconds_per_pair(self) -> float:
        return self.linear.seconds_per_pair + 2e-7 + self.model.sample.linked.mean() * self.model.sample.n * 2e-9

    def block(self, rows: Indices, columns: Indices) -> TestedBlock:
        model, sample = self.model, self.model.sample
        plain = self.linear.block(model.coding.starts[rows], model.coding.starts[columns])
        # A block that meets the diagonal holds each pair twice, and only the upper one is read.
        read = (rows[:, None] < columns) | ~np.isin(columns, rows)
        grouped = read & ~sample.signed(rows[:, None], columns)
        tested = grouped | (read & (plain.scores > WORTH_CONFIRMING))
        wanted = keys_of(rows[:, None], columns, sample.p)[tested]
        keys = np.union1d(wanted, self.graph)
        graph, at = np.isin(keys, self.graph), keys.searchsorted(wanted)
        n = pair_sizes(model, keys, graph, SERIAL)
        pooled, pooled_sizes = Sides(model, *ends_of(keys, sample.p), n, SERIAL).given(graph)
        z, scores, (sizes, errors) = np.zeros(len(keys)), plain.scores.copy(), np.zeros((2, *read.shape))
        z[at] = np.where(grouped[tested], pooled[at], np.copysign(scores[tested], pooled[at]))
        bounds = LikelihoodCorrection(model, keys, SERIAL).bounds(z, graph)
        z = z.clip(-bounds, bounds)
        scores[tested] = np.abs(CoarseCorrection(model, keys, n, SERIAL).corrected(z, graph, at_any_power=True)[at])
        sizes[tested], errors[tested] = np.abs(pooled_sizes[at]), np.maximum(n[at] - 3, 1) ** -0.5

        def estimates_at(places: Places) -> tuple[Floats, Floats]:
            own = np.minimum(sizes[places], LARGEST_CORRELATION), errors[places]
            return tuple(np.where(grouped[places], own, plain.estimates_at(places)))

        p_values = np.where(scores == plain.scores, plain.p_values, normal_p_values(scores))
        return TestedBlock(scores, p_values, estimates_at)
