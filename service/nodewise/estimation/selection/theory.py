"""Meinshausen and Buehlmann (2006): penalty = Phi^-1(1 - alpha / (2 p^2)) / sqrt n."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from nodewise.estimation.forecast import Effort, Shape
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.selection.choice import Choice, TuningRule, option
from nodewise.runtime.pool import Pool


@dataclass(frozen=True)
class Theory(TuningRule):
    alpha: float = option(0.05, "the chance of joining two unconnected parts of the graph", gt=0, lt=1)

    purpose = "is Meinshausen and Buehlmann's cautious bound"
    share_of_work = 0.0
    needs_standardised = True

    def effort(self, shape: Shape) -> Effort:
        return Effort(fits=1)

    def choose(self, model: NodeModel, pool: Pool) -> Choice:
        sample = model.sample
        quantile = -NormalDist().inv_cdf(max(self.alpha / (2 * sample.nodes**2), 1e-300))
        return Choice(
            quantile / np.sqrt(sample.node_n) * model.penalty_scales(),
            f"The penalty was the bound of Meinshausen and Bühlmann (2006), with alpha = {self.alpha:g}.",
            f"The penalty keeps the chance of joining two unconnected parts of the graph under {self.alpha:g} "
            "for Gaussian data. It is cautious, and misses weak edges.",
            {"alpha": self.alpha, "normal_quantile": quantile},
        )
