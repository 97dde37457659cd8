"""What the checks look at, and what each answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.network import Network
from nodewise.findings import Finding
from nodewise.runtime.pool import Pool


@dataclass(frozen=True)
class Case:
    network: Network
    names: Sequence[str]
    original: Floats
    """The table's values, before rows were dropped or columns transformed."""
    row_name: Callable[[int], str]
    """How a message points at one of the table's rows."""
    transform: str
    """As the options have it."""
    prepared: bool
    """Whether the steps were left to the checks."""
    pool: Pool

    def table_row(self, row: int) -> int:
        """Where one of the sample's rows is in the table."""
        positions = self.network.sample.rows.positions
        return row if positions is None else int(positions[row])

    def named(self, nodes: Indices) -> list[str]:
        return [self.names[node] for node in nodes.tolist()]


@dataclass(frozen=True)
class Remedy:
    """Takes a flaw out of the rows, so that the edges at stake can be counted."""

    apply: Callable[[Rows], Rows]
    all_rows: bool = False
    """Whether it takes all the rows, or only those that the checks examine."""


@dataclass(frozen=True)
class Verdict:
    figures: Mapping[str, Any] = field(default_factory=dict)
    """Fields of `Diagnostics`."""
    finding: Finding | None = None
    remedy: Remedy | None = None


def worst_first(flagged: Mask, badness: Floats | Indices) -> Indices:
    nodes = flagged.nonzero()[0]
    return nodes[np.argsort(-badness[nodes], kind="stable")] if len(nodes) else nodes
