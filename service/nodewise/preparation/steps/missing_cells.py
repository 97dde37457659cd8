"""Keeps the rows that have gaps, by the method that serves best at the table's shape."""

from dataclasses import dataclass, replace

import numpy as np

from nodewise.diagnostics.checks.gaps import gaps
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom
from nodewise.estimation.data.rows import GapMethod, Rows, Step
from nodewise.estimation.transforms.imputation import imputation
from nodewise.preparation.rule import PreprocessingRule, Proposal
from nodewise.runtime.pool import Pool
from nodewise.schemas.network import SampleOptions

_ROWS_PER_COLUMN_FOR_EM, _SHARED_PER_COLUMN_FOR_EM = 8, 3
"""EM needs so many rows for each column, in all and for each pair. With fewer, its dense covariance is too noisy."""
_MOST_COLUMNS_FOR_EM = 200
"""Each row of a round takes the cube of its gaps."""
_MOST_SHARE_FOR_EM = 0.4
"""Of cells that are missing. EM converges the more slowly the more are."""

_METHODS = {
    "pairwise": "Where cells were missing, each correlation used the rows that its two variables share.",
    "em": "Where cells were missing, the covariance was estimated by Gaussian maximum likelihood (EM).",
    "filled": "Missing cells were filled from each variable's neighbours in the network, in rounds (after Städler and "
    "Bühlmann 2012).",
}


@dataclass(frozen=True)
class KeepGaps(Step):
    method: GapMethod

    def apply(self, rows: Rows, pool: Pool) -> Rows:
        return replace(rows, gaps=self.method)


def _propose(stats: ColumnStatistics, symptom: Symptom[None], options: SampleOptions) -> Proposal:
    if _suits_likelihood(stats):
        return Proposal(KeepGaps("em"), symptom.nodes, _METHODS["em"])
    return _filled(stats, symptom, options)


def _filled(stats: ColumnStatistics, symptom: Symptom[None], options: SampleOptions) -> Proposal:
    return Proposal(imputation(stats.rows, stats.pool), symptom.nodes, _METHODS["filled"])


def _suits_likelihood(stats: ColumnStatistics) -> bool:
    """EM estimates all p (p + 1) / 2 covariances, so each pair must share many rows."""
    p = stats.count
    if (
        p > _MOST_COLUMNS_FOR_EM
        or len(stats.names) > 2 * _MOST_COLUMNS_FOR_EM
        or len(stats.rows) < _ROWS_PER_COLUMN_FOR_EM * p
    ):
        return False
    taking_part = stats.profile.high > stats.profile.low
    taking_part[list(stats.rows.isolated)] = False
    present = (~np.isnan(stats.values[:, taking_part])).astype(np.float32)
    least_shared = (present.T @ present).min(initial=np.inf) * len(stats.rows) / len(present)
    return bool(
        present.size and present.mean() >= 1 - _MOST_SHARE_FOR_EM and least_shared >= _SHARED_PER_COLUMN_FOR_EM * p
    )


def _requested(stats: ColumnStatistics, options: SampleOptions) -> Proposal | None:
    if options.missing not in ("pairwise", "em") or (symptom := gaps(stats)) is None:
        return None
    return Proposal(KeepGaps(options.missing), symptom.nodes, _METHODS[options.missing])


RULE = PreprocessingRule("missing_cells", gaps, _propose, _requested, lambda options: options.missing == "auto")
FILLING = replace(RULE, propose=_filled)
"""For the tables on which EM finds no maximum."""
