"""Variables as columns of numbers. A categorical variable is several: contrasts of its levels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.design import Design
from nodewise.estimation.graph.edges import Edges
from nodewise.estimation.sparse import offsets, spans


@dataclass(frozen=True)
class Coding:
    size: int
    """The number of variables."""
    contrasts: Mapping[int, Floats]
    """For each categorical variable, in ascending order, a matrix of levels x columns. Any other has one column."""

    @cached_property
    def widths(self) -> Indices:
        widths = np.ones(self.size, np.int64)
        widths[list(self.contrasts)] = [table.shape[1] for table in self.contrasts.values()]
        return widths

    @cached_property
    def starts(self) -> Indices:
        """Variable j has the columns from `starts[j]` to `starts[j + 1]`."""
        return offsets(self.widths)

    @cached_property
    def owners(self) -> Indices:
        """The variable of each column."""
        return np.arange(self.size).repeat(self.widths)

    @cached_property
    def is_contrast(self) -> Mask:
        return np.isin(self.owners, list(self.contrasts))

    def columns(self, values: Floats) -> Floats:
        """Code rows in which a categorical cell is the position of its level. NaN is missing."""
        if not self.contrasts:
            return values
        columns = values.repeat(self.widths, axis=1)
        for variable, table in self.contrasts.items():
            with_gap = np.vstack([table, np.full(table.shape[1], np.nan)])
            positions = np.nan_to_num(values[:, variable], nan=-1).astype(np.int64)
            columns[:, self.starts[variable] : self.starts[variable + 1]] = with_gap[positions]
        return columns

    def column_pairs(self, first: Indices, second: Indices) -> tuple[Indices, Indices, Indices]:
        """Return both columns of every pair that these pairs of variables make, and the pair that each comes from."""
        sizes = self.widths[first] * self.widths[second]
        origins = np.arange(len(sizes)).repeat(sizes)
        across, down = np.divmod(spans(np.zeros_like(sizes), sizes), self.widths[second][origins])
        return self.starts[first][origins] + across, self.starts[second][origins] + down, origins

    def design(self, design: Design) -> Design:
        """Return the same design between the columns."""
        responses, predictors = (
            None if nodes is None else nodes[self.owners] for nodes in (design.responses, design.predictors)
        )
        known, forbidden = (
            None if terms is None else np.column_stack(self.column_pairs(terms[:, 0], terms[:, 1])[:2])
            for terms in (design.known, design.forbidden)
        )
        return Design(responses=responses, predictors=predictors, known=known, forbidden=forbidden)

    def between_columns(self, edges: Edges, usable: Mask) -> tuple[Edges, Indices]:
        """Return every pair of the edges' `usable` columns, sharing out the coefficients, and each pair's edge."""
        sources, targets, origins = self.column_pairs(edges.sources, edges.targets)
        order = np.lexsort((targets, sources))
        order = order[usable[sources[order]] & usable[targets[order]]]
        origins = origins[order]
        shares = 1 / np.sqrt(np.bincount(origins))[origins]
        forward, backward = edges.forward[origins] * shares, edges.backward[origins] * shares
        return Edges(len(usable), sources[order], targets[order], forward, backward), origins


def orthogonal_contrasts(positions: Floats, levels: int, weights: Floats | None = None) -> Floats:
    """Set each level against all the commoner ones. A level that these rows lack has zeros.

    With orthogonal columns, a group penalty does not depend on how the levels are named or ordered (Simon and
    Tibshirani 2012).
    """
    present = ~np.isnan(positions)
    counts = np.bincount(positions[present].astype(np.int64), None if weights is None else weights[present], levels)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    shares = counts[order] / counts[order].cumsum()
    table = np.zeros((len(counts), len(order) - 1))
    table[order] = (np.eye(len(order)) - np.triu(np.ones(len(order)) * shares))[:, 1:]
    return table
