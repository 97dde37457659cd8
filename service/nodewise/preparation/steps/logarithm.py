"""Natural logarithms, on request."""

from typing import Literal

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.diagnostics.statistics import ColumnStatistics
from nodewise.errors import option_error
from nodewise.findings import listed
from nodewise.preparation.rule import PreprocessingRule, Proposal, StoredStep
from nodewise.schemas.network import SampleOptions


class Logarithm(StoredStep):
    step: Literal["logarithm"] = "logarithm"

    def transform(self, columns: Floats) -> Floats:
        """A value that is not above 0 is as wild as any can be."""
        return np.log(np.maximum(columns, 1e-308))

    def inverse_transform(self, cells: Floats, places: Indices) -> Floats:
        return np.exp(cells)

    def log_slopes(self, columns: Floats) -> Floats:
        return -self.transform(columns)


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
    return Proposal(Logarithm(nodes=nodes.tolist()), nodes, method, "logarithms")


RULE = PreprocessingRule("logarithm", requested=_requested)
