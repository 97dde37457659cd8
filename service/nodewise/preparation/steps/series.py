"""Replaces a series by its innovations: what each column's own earlier values do not predict."""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.diagnostics.checks.dependence import series, sorted_columns
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom
from nodewise.estimation.data.rows import Adjustment, Rows
from nodewise.estimation.data.succession import previous_rows
from nodewise.estimation.transforms.autoregression import innovations
from nodewise.findings import counted
from nodewise.preparation.rule import PreprocessingRule, Proposal, Serving
from nodewise.schemas.network import SampleOptions

_MOST_PILOTS = 16
_SERVING = Serving(
    needs="The fit used what is new at each step of a series, which needs the rows before. Each row is judged alone, "
    "on its levels."
)


@dataclass(frozen=True)
class Innovations(Adjustment):
    previous: Indices
    """By the table's rows: the predecessor of each, or -1."""
    lags: int
    spared: Indices
    """Columns that only count the rows."""

    def residuals(self, values: Floats, rows: Rows) -> tuple[Floats, float]:
        places = np.full(len(self.previous) + 1, -1)
        places[rows.table_rows()] = np.arange(len(rows))
        return innovations(values, places[self.previous[rows.table_rows()]], self.lags)[0], self.lags

    def changed(self, rows: Rows) -> Indices:
        return np.setdiff1d(super().changed(rows), self.spared)


def _propose(stats: ColumnStatistics, symptom: Symptom[None], options: SampleOptions) -> Proposal:
    rows, previous = stats.rows, previous_rows(stats.rows)
    lags = len(innovations(stats.standardised(stats.pilots(symptom.nodes, _MOST_PILOTS)), previous, None)[1])
    by_table = rows.by_table_row(np.where(previous < 0, -1, rows.table_rows()[previous]))
    step = Innovations(by_table, lags, sorted_columns(stats))
    method = f"Each variable was replaced by its innovations, from an autoregression with {counted(lags, 'lag')}."
    question = "in what is new at each step of the series"
    return Proposal(step, step.changed(rows), method, "innovations", question, keeps_origin=False, serving=_SERVING)


RULE = PreprocessingRule("series", series, _propose)
