"""Natural logarithms, on request."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.diagnostics.statistics import ColumnStatistics
from nodewise.errors import option_error
from nodewise.estimation.data.rows import Rows, Step
from nodewise.findings import listed
from nodewise.preparation.rule import PreprocessingRule, Proposal
from nodewise.preparation.serving import Serving, Stored, Undo
from nodewise.runtime.pool import Pool
from nodewise.schemas.network import SampleOptions


@dataclass(frozen=True)
class Logarithm(Step):
    nodes: Indices

    def apply(self, rows: Rows, pool: Pool) -> Rows:
        return rows.with_columns(self.nodes, np.log(rows.columns(self.nodes)))


class StoredLogarithm(Stored):
    step: Literal["logarithm"] = "logarithm"

    def applied(self, columns: Floats) -> tuple[Floats, Undo]:
        """A value that is not above 0 is as wild as any can be."""
        return np.log(np.maximum(columns, 1e-308)), lambda cells, rows, places: np.exp(cells)

    def log_slopes(self, columns: Floats) -> Floats:
        return -self.applied(columns)[0]


def _requested(stats: ColumnStatistics, options: SampleOptions) -> Proposal | None:
    if options.transform != "log":
        return None
    nodes = np.flatnonzero(stats.rows.of_type("continuous"))
    if len(wrong := nodes[stats.profile.low[nodes] <= 0]):
        raise option_error(
            "transform",
            f"transform=log needs values above 0, and there are others in {listed(stats.named(wrong))}. "
            "Use transform=rank, or add a constant first.",
        )
    method = "Values were replaced by their natural logarithms."
    serving = Serving(lambda values: StoredLogarithm(nodes=nodes.tolist()))
    return Proposal(Logarithm(nodes), nodes, method, "logarithms", serving=serving)


RULE = PreprocessingRule("logarithm", requested=_requested)
