"""Neighbourhood selection (Meinshausen and Buehlmann 2006): the lasso of each node on the others."""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.evidence.scores import GaussianScores
from nodewise.estimation.graph.edges import Edges
from nodewise.estimation.inference.pair_test import Testing
from nodewise.estimation.models.base import PairScores, Refit, Regressions, TestMethod
from nodewise.estimation.models.gaussian.folds import prediction_errors, split
from nodewise.estimation.models.gaussian.refit import refit
from nodewise.estimation.models.gaussian.regressions import homotopy, lasso_path
from nodewise.runtime.pool import SERIAL, Pool


@dataclass(frozen=True)
class GaussianModel:
    sample: Sample

    def on(self, sample: Sample, pool: Pool) -> "GaussianModel":
        return GaussianModel(sample)

    def largest_penalties(self) -> Floats:
        return homotopy(self.sample, 0.0, -1.0, SERIAL).ends

    def penalty_scales(self) -> Floats:
        return self.sample.scales

    def path(self, grid: Floats, pool: Pool) -> list[Regressions]:
        return lasso_path(self.sample, grid, pool)

    def refit(self, edges: Edges, stand_in_unexplained: Floats, pool: Pool) -> Refit:
        return refit(self.sample, edges, stand_in_unexplained, pool)

    def held_out_loss(self, held_out: Indices, grid: Floats, pool: Pool) -> Floats:
        """Return mean squared errors, as shares of each node's variance in the whole sample."""
        sample = self.sample
        training, test = split(sample, held_out, pool)
        errors = np.array([prediction_errors(test, *fit.coefficients) for fit in lasso_path(training, grid, pool)])
        ratios = np.divide(training.moments.sd, sample.moments.sd, out=np.zeros(sample.p), where=sample.usable)
        return errors * ratios**2

    def pair_scores(self, seed: int, pool: Pool) -> PairScores:
        return GaussianScores(self.sample, seed, pool)

    def pair_test(self, method: TestMethod, most_exact_nodes: int, pool: Pool) -> Testing:
        from nodewise.estimation.inference.gaussian import gaussian_testing

        return gaussian_testing(self.sample, method, most_exact_nodes, pool)
