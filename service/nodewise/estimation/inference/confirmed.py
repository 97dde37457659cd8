"""The test of every pair, for `inference`, where some nodes are discrete. See `evidence` for the idea.

Pairs of single columns start from the Gaussian model's test, and those with a categorical end from Wilks' lambda.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.evidence import likelihood as evidence
from nodewise.estimation.graph.edges import edges_of
from nodewise.estimation.inference.gaussian import gaussian_testing
from nodewise.estimation.inference.pair_test import (
    LARGEST_CORRELATION,
    PairTest,
    Places,
    TestedBlock,
    Testing,
    normal_p_values,
)
from nodewise.estimation.models.base import TestMethod, regress
from nodewise.estimation.models.glm.families import GAUSSIAN, MULTINOMIAL
from nodewise.estimation.selection.auto import Auto
from nodewise.estimation.sparse import Sparse
from nodewise.runtime.pool import SERIAL, Pool

if TYPE_CHECKING:
    from nodewise.estimation.models.glm.model import MixedModel


@dataclass(frozen=True)
class MixedTest:
    model: "MixedModel"
    linear: PairTest
    neighbours: Sparse
    behind: evidence.RowsBehind

    @property
    def seconds_per_pair(self) -> float:
        return self.linear.seconds_per_pair + 2e-6 + self.model.sample.n * 2e-9

    def block(self, rows: Indices, columns: Indices) -> TestedBlock:
        model = self.model
        plain = self.linear.block(model.coding.starts[rows], model.coding.starts[columns])
        ends = np.array(np.broadcast_arrays(rows[:, None], columns))
        # A block that meets the diagonal holds each pair twice, and only the upper one is read.
        read = (ends[0] < ends[1]) | ~np.isin(columns, rows)
        grouped = read & (model.columns.families[ends] == MULTINOMIAL).any(axis=0)
        n = np.array([self.behind.between(*row) for row in ends.swapaxes(0, 1)])
        scores, sizes, pairs = plain.scores.copy(), np.zeros(read.shape), ends[:, grouped]
        if self.behind.present is not None:
            scores *= np.sqrt(n / self.behind.n)
        scores[grouped], sizes[grouped] = np.abs(
            evidence.linear_scores(model, self.neighbours, pairs, n[grouped], SERIAL)
        )
        doubted = read & (scores > evidence.WORTH_CONFIRMING) & (model.columns.families[ends] != GAUSSIAN).any(axis=0)
        able = np.ones((2, np.count_nonzero(doubted)), bool)
        confirmed = evidence.confirmed(model, self.neighbours, ends[:, doubted], able, SERIAL)
        scores[doubted] = np.minimum(scores[doubted], confirmed)

        def estimates_at(places: Places) -> tuple[Floats, Floats]:
            estimates, errors = plain.estimates_at(places)
            return (
                np.where(grouped[places], np.minimum(sizes[places], LARGEST_CORRELATION), estimates),
                np.where(grouped[places], np.maximum(n[places] - 3, 1) ** -0.5, errors),
            )

        return TestedBlock(
            scores, np.where(scores == plain.scores, plain.p_values, normal_p_values(scores)), estimates_at
        )


def mixed_testing(model: "MixedModel", method: TestMethod, most_exact_nodes: int, pool: Pool) -> Testing:
    linear = gaussian_testing(model.linear, method, most_exact_nodes, pool.part(0.0, 0.3))
    if not model.coding.contrasts and linear.sample is not model.sample:
        model = model.on(linear.sample, pool)
    choice = Auto().choose(model, pool.part(0.3, 1.0))
    graph = edges_of((choice.fitted or regress(model, choice.penalties, pool.silent())).coefficients)
    test = MixedTest(model, linear.test, model.neighbours(graph), evidence.RowsBehind.of(model, graph, pool.silent()))
    skewed = model.coding.owners[np.empty(0, np.int64) if linear.widened_for is None else linear.widened_for]
    skewed = skewed[model.columns.families[skewed] == GAUSSIAN]
    grouped = " A pair with a categorical end is tested on all of its levels at once, given each end's neighbours."
    summary = (
        f"{linear.summary}{grouped * bool(model.coding.contrasts)} A pair with a discrete end must also pass that "
        "end's likelihood-ratio test, given its neighbours."
    )
    return replace(linear, test=test, summary=summary, sample=model.sample, widened_for=skewed if len(skewed) else None)
