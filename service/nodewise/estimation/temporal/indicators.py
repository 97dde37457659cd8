"""Nodes as columns that can be lagged, centred and averaged: a categorical node is an indicator for each level."""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.data.sample import LINKED
from nodewise.estimation.design import NO_PAIRS
from nodewise.estimation.sparse import offsets
from nodewise.variables import Variable


@dataclass(frozen=True)
class Columns:
    values: Floats
    variables: tuple[Variable, ...]
    owners: Indices
    """The node of each column. They ascend, and every node has at least one."""
    isolated: frozenset[int]

    @classmethod
    def of(cls, rows: Rows) -> "Columns":
        """Discrete nodes keep the cells that they had before any step, and the commonest level has no indicator.

        The other columns are scaled to at most 1, so that no product overflows.
        """
        scaled = np.ldexp(rows.values, -np.frexp(np.nan_to_num(np.fmax.reduce(np.abs(rows.values))))[1])
        if not rows.of_type(*LINKED).any():
            return cls(scaled, (), np.arange(rows.values.shape[1]), rows.isolated)
        given, parts, variables = (rows if rows.source is None else rows.source).values, [], []
        for node, variable in enumerate(rows.variables):
            part = (given if variable.type in LINKED else scaled)[:, [node]]
            if variable.type == "categorical":
                levels, counts = np.unique(part[~np.isnan(part)], return_counts=True)
                others = np.delete(levels, counts.argmax()) if len(levels) > 1 else np.zeros(1)
                part = np.where(np.isnan(part), np.nan, part == others)
                variable = Variable(variable.name, "binary", ("0", "1"))
            parts.append(part)
            variables += [variable] * part.shape[1]
        owners = np.arange(len(parts)).repeat([part.shape[1] for part in parts])
        isolated = frozenset(np.flatnonzero(np.isin(owners, list(rows.isolated))).tolist())
        return cls(np.hstack(parts), tuple(variables), owners, isolated)

    def __len__(self) -> int:
        return len(self.owners)

    def pairs(self, nodes: Indices | None) -> Indices:
        """Return every pair of columns of these pairs of nodes, in the same order within the pair."""
        if nodes is None:
            return NO_PAIRS
        widths = np.bincount(self.owners)
        starts, sizes = offsets(widths), widths[nodes].prod(axis=1)
        repeated = nodes.repeat(sizes, axis=0)
        within = np.divmod(np.arange(len(repeated)) - offsets(sizes)[:-1].repeat(sizes), widths[repeated[:, 1]])
        return starts[repeated] + np.column_stack(within)

    @property
    def siblings(self) -> Indices:
        """Every ordered pair of columns of one node, each column with itself too."""
        return self.pairs(np.arange(self.owners[-1] + 1).repeat(2).reshape(-1, 2))
