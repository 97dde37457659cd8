"""Divides each row by its radius, so that no few rows make edges (Tyler 1987; Finegold and Drton 2011)."""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.diagnostics.checks.stray_rows import stray_rows
from nodewise.diagnostics.radii import Scatter
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom, spread_over
from nodewise.estimation.data.rows import Rows, Step
from nodewise.preparation.rule import PreprocessingRule, Proposal
from nodewise.preparation.serving import Serving
from nodewise.runtime.pool import Pool
from nodewise.schemas.network import SampleOptions

_MOST_GAUGES = 128


@dataclass(frozen=True)
class RowWeights(Step):
    """A row's weight depends on that row alone, so resamples keep the metric."""

    nodes: Indices
    gauges: Indices
    """The columns by which a row's radius is measured."""
    origin: Floats
    units: Floats
    """With `origin`, these standardise the gauges."""
    scatter: Scatter

    def apply(self, rows: Rows, pool: Pool) -> Rows:
        weights = self.scatter.weights((rows.values[:, self.gauges] - self.origin) / self.units)
        values = rows.columns(self.nodes)
        present, squares = ~np.isnan(values), weights**2
        centre = squares @ np.where(present, values, 0.0) / np.maximum(squares @ present, 1e-300)
        return rows.with_columns(self.nodes, (values - centre) * weights[:, None])


def _squared_weights(gauges: Floats) -> Floats:
    return Scatter.of(gauges, rounds=4).weights(gauges) ** 2


def _propose(stats: ColumnStatistics, symptom: Symptom[Indices], options: SampleOptions) -> Proposal:
    gauges = spread_over(symptom.detail, _MOST_GAUGES)
    origin, units = (moment[gauges] for moment in stats.robust_moments)
    scatter = Scatter.of((stats.values[:, gauges] - origin) / units, rounds=2)
    method = (
        "Each row was weighted by the inverse of its Mahalanobis radius, as in a multivariate t model (Tyler 1987)."
    )
    step = RowWeights(symptom.detail, gauges, origin, units, scatter)
    serving = Serving(weigh=lambda standard: _squared_weights(standard[:, gauges]))
    return Proposal(step, symptom.detail, method, "weighted by row", keeps_origin=False, serving=serving)


RULE = PreprocessingRule("row_weights", stray_rows, _propose)
