"""Reads ratings and yes/no columns as cuts of normal variables, on request."""

from dataclasses import dataclass, replace

import numpy as np

from nodewise.diagnostics.statistics import ColumnStatistics
from nodewise.errors import option_error
from nodewise.estimation.data.rows import Adjustment, Rows, Step
from nodewise.findings import listed
from nodewise.preparation.rule import PreprocessingRule, Proposal
from nodewise.runtime.pool import Pool
from nodewise.schemas.network import SampleOptions

_MOST_WHOLE_LEVELS = 7
"""As in qgraph's cor_auto."""


@dataclass(frozen=True)
class Latent(Step):
    nodes: frozenset[int]

    def apply(self, rows: Rows, pool: Pool) -> Rows:
        return replace(rows, latent=self.nodes, gaps="pairwise")


def _requested(stats: ColumnStatistics, options: SampleOptions) -> Proposal | None:
    if not options.polychoric:
        return None
    rows = stats.rows
    if len(unordered := rows.of_type("categorical").nonzero()[0]):
        raise option_error(
            "polychoric",
            f"polychoric needs levels that have an order, and those of {listed(stats.named(unordered))} have none. "
            "Give their order with levels, or leave them out with exclude.",
        )
    if any(isinstance(step, Adjustment) for step in rows.steps):
        raise option_error(
            "polychoric",
            "polychoric needs the levels as they are, but these rows are adjusted for covariates, subjects, a series "
            "or hidden factors. Leave out polychoric, or leave out that step with skip_steps.",
        )
    cut, named = rows.of_type("binary", "ordinal"), set(options.named("continuous"))
    for node in np.flatnonzero(rows.of_type("continuous")).tolist():
        levels = np.unique((rows.source or rows).values[:, node], equal_nan=True)
        levels = levels[~np.isnan(levels)]
        cut[node] = len(levels) <= _MOST_WHOLE_LEVELS and not (levels % 1).any() and stats.names[node] not in named
    if not cut.any():
        return None
    method = (
        "Ordered levels were read as cuts of normal variables, whose correlations are polychoric (Olsson 1979), or "
        "polyserial beside a continuous variable."
    )
    nodes = cut.nonzero()[0]
    return Proposal(Latent(frozenset(nodes.tolist())), nodes, method, "latent normal", keeps_origin=False)


RULE = PreprocessingRule("polychoric", requested=_requested)
