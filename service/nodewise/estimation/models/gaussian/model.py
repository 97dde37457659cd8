"""Neighbourhood selection (Meinshausen and Buehlmann 2006): the lasso of each node on the others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.data.coding import Coding
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.graph.edges import Edges
from nodewise.estimation.models.base import Refit, Regressions
from nodewise.estimation.models.gaussian.folds import prediction_errors, split
from nodewise.estimation.models.gaussian.refit import refit
from nodewise.estimation.models.gaussian.regressions import homotopy, lasso_path, restricted_lasso
from nodewise.runtime.pool import SERIAL, Pool


@dataclass(frozen=True)
class GaussianModel:
    sample: Sample

    @cached_property
    def coding(self) -> Coding:
        return Coding(self.sample.p, {})

    @property
    def linear(self) -> Sample:
        return self.sample

    @property
    def linked(self) -> Mask:
        return np.zeros(self.sample.p, bool)

    def on(self, sample: Sample, pool: Pool) -> "GaussianModel":
        return GaussianModel(sample)

    def largest_penalties(self) -> Floats:
        return homotopy(self.sample, 0.0, -1.0, SERIAL).ends

    def penalty_scales(self) -> Floats:
        return self.sample.scales

    def path(self, grid: Floats, pool: Pool) -> list[Regressions]:
        return lasso_path(self.sample, grid, pool)

    def restricted(self, edges: Edges, penalties: Floats, pool: Pool) -> Regressions:
        return restricted_lasso(self.sample, edges, penalties, pool)

    def refit(self, edges: Edges, stand_in_unexplained: Floats, pool: Pool) -> Refit:
        return refit(self.sample, edges, stand_in_unexplained, pool)

    def held_out_loss(self, held_out: Indices, grid: Floats, pool: Pool) -> Floats:
        """Return mean squared errors, as shares of each node's variance in the whole sample."""
        sample = self.sample
        training, test = split(sample, held_out, pool)
        errors = np.array([prediction_errors(test, *fit.coefficients) for fit in lasso_path(training, grid, pool)])
        ratios = np.divide(training.moments.sd, sample.moments.sd, out=np.zeros(sample.p), where=sample.usable)
        return errors * ratios**2
