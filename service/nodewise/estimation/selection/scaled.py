"""The scaled lasso (Sun and Zhang 2012): node j's penalty is sigma_j sqrt(2 log p / n), where sigma_j is
the residual standard deviation of the fit at that very penalty."""

from dataclasses import dataclass

import numpy as np

from nodewise.estimation.forecast import Effort, Shape
from nodewise.estimation.models.base import NodeModel, regress
from nodewise.estimation.selection.choice import Choice, TuningRule
from nodewise.runtime.pool import Pool

_MOST_ROUNDS = 100
_SETTLED = 1e-9
_LEAST_VARIANCE = 1e-8  # a node that others fit exactly would drive its penalty to 0


@dataclass(frozen=True)
class Scaled(TuningRule):
    purpose = "is the scaled lasso"
    share_of_work = 0.75
    needs_standardised = True

    def effort(self, shape: Shape) -> Effort:
        return Effort(fits=3)

    def choose(self, model: NodeModel, pool: Pool) -> Choice:
        """Solve v = RSS(v) / n for v = sigma^2. On one support RSS is linear in v, so once two rounds
        share a support, the line through them lands on the answer."""
        sample = model.sample
        levels = np.sqrt(2 * np.log(sample.nodes) / sample.node_n) * model.penalty_scales()
        variances, unsettled = np.ones(sample.p), sample.usable.copy()
        last_variances, last_fitted = np.full(sample.p, 2.0), np.full(sample.p, np.nan)
        for rounds in range(1, _MOST_ROUNDS + 1):
            penalties = np.where(unsettled, levels * np.sqrt(variances), np.inf)
            fitted = regress(model, penalties, pool.part(1 - 0.5 ** (rounds - 1), 1 - 0.5**rounds)).unexplained
            fitted = np.maximum(fitted, _LEAST_VARIANCE)
            unsettled &= np.abs(fitted - variances) > _SETTLED * variances
            if not unsettled.any():
                break
            with np.errstate(divide="ignore", invalid="ignore"):
                slopes = (fitted - last_fitted) / (variances - last_variances)
            slopes = np.clip(np.nan_to_num(slopes), 0.0, 0.9)
            stepped = np.clip(variances + (fitted - variances) / (1 - slopes), fitted / 2, 1.0)
            last_variances, last_fitted = variances, fitted
            variances = np.where(unsettled, np.maximum(stepped, _LEAST_VARIANCE), variances)
        return Choice(
            levels * np.sqrt(variances),
            "Penalties were chosen by the scaled lasso (Sun and Zhang 2012).",
            "Each node's penalty is sqrt(2 log p / n) times its own residual standard deviation.",
            {"base_penalty": float(levels.mean()), "rounds": rounds},
        )
