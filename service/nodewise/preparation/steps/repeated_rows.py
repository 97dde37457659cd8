"""Leaves out the rows that repeat beyond what the model expects, so that they neither make edges nor add to n."""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Indices
from nodewise.diagnostics.checks.repeated_rows import repeated_rows
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom
from nodewise.estimation.data.rows import Rows, Step
from nodewise.preparation.rule import PreprocessingRule, Proposal
from nodewise.runtime.pool import Pool
from nodewise.schemas.network import SampleOptions
from nodewise.schemas.temporal import TemporalOptions


@dataclass(frozen=True)
class KeepRows(Step):
    """Resamples start from the rows that are kept, since a bootstrap repeats rows by design."""

    kept: Indices

    def apply(self, rows: Rows, pool: Pool) -> Rows:
        return rows.take(self.kept)


def _propose(stats: ColumnStatistics, symptom: Symptom[Indices], options: SampleOptions) -> Proposal:
    kept, n = symptom.detail, len(stats.rows)
    method = (
        "Rows that repeated far more often than the model explains were counted only as often as it expects them, "
        f"which left {len(kept):,} of {n:,}."
    )
    return Proposal(KeepRows(kept), np.empty(0, np.int64), method, repeated=False)


def _open(options: SampleOptions) -> bool:
    """In a series, a row that equals the one before is persistence."""
    return not isinstance(options, TemporalOptions)


RULE = PreprocessingRule("repeated_rows", repeated_rows, _propose, open_to=_open)
