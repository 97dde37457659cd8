"""Reads ratings, yes/no columns and censored amounts as functions of normal variables, on request."""

from dataclasses import dataclass, replace

import numpy as np

from nodewise.diagnostics.statistics import ColumnStatistics
from nodewise.estimation.data.polychoric import MOST_WHOLE_LEVELS
from nodewise.estimation.data.rows import Rows, Step
from nodewise.preparation.rule import PreprocessingRule, Proposal
from nodewise.runtime.pool import Pool
from nodewise.schemas.network import SampleOptions

LEAST_CENSORED = 0.1
"""An amount is censored if this share of its cells lies at its lowest or highest value, as at a detection limit."""


@dataclass(frozen=True)
class Latent(Step):
    nodes: frozenset[int]

    def apply(self, rows: Rows, pool: Pool) -> Rows:
        return replace(rows, latent=self.nodes, gaps="pairwise")


def _requested(stats: ColumnStatistics, options: SampleOptions) -> Proposal | None:
    if not options.polychoric:
        return None
    rows = stats.rows
    cut, named = rows.of_type("binary", "ordinal"), set(options.named("continuous"))
    for node in np.flatnonzero(rows.of_type("continuous")).tolist():
        column = rows.original[:, node]
        levels, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(levels) <= MOST_WHOLE_LEVELS:
            cut[node] = not (levels % 1).any()
        elif options.prepares and rows.level_loadings is None:
            cut[node] = max(counts[0], counts[-1]) >= max(LEAST_CENSORED * counts.sum(), counts.max(), 3)
        cut[node] &= stats.names[node] not in named
    if not cut.any():
        return None
    method = (
        "Ordered levels and censored amounts were read as functions of normal variables, whose correlations are "
        "polychoric (Olsson 1979), or polyserial beside a continuous variable."
    )
    nodes = cut.nonzero()[0]
    return Proposal(Latent(frozenset(nodes.tolist())), nodes, method, "latent normal", keeps_origin=False)


RULE = PreprocessingRule("polychoric", requested=_requested)
