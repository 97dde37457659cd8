"""Percentile intervals of many quantities, from replicates that arrive one at a time.

Which of several quantities differ: the bootstrapped difference test of Epskamp, Borsboom and Fried (2018).
"""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices

_CELLS_PER_BATCH = 2**18


class Percentiles:
    """Keeps each quantity's most extreme values only: a twentieth of them for 95%."""

    def __init__(self, quantities: int, most_replicates: int, confidence: float) -> None:
        self._tail = (1 - confidence) / 2
        self._kept = int(self._tail * (most_replicates - 1)) + 2
        batch = max(_CELLS_PER_BATCH // max(quantities, 1), self._kept // 2, 1)
        self._values = np.empty((quantities, min(2 * self._kept + batch, most_replicates)))
        self._filled = 0
        self.count = 0

    def add(self, values: Floats) -> None:
        if self._filled == self._values.shape[1]:
            self._values.sort(axis=1)
            self._values[:, self._kept : 2 * self._kept] = self._values[:, -self._kept :]
            self._filled = 2 * self._kept
        self._values[:, self._filled] = values
        self._filled += 1
        self.count += 1

    def intervals(self) -> Floats:
        """One row of low and high for each quantity, interpolated as numpy.quantile does. Needs two replicates."""
        ordered = np.sort(self._values[:, : self._filled], axis=1)
        whole, part = divmod(self._tail * (self.count - 1), 1)
        inner = int(whole) + 1
        outermost, next_in = ordered[:, [inner - 1, -inner]], ordered[:, [inner, -inner - 1]]
        return outermost + part * (next_in - outermost)


MOST_COMPARED = 100


@dataclass(frozen=True)
class Ordering:
    order: Indices
    """The quantities that were compared."""
    differ: Indices
    """One row i < j of places in `order` for every two that differ."""


def largest(values: Floats) -> Indices:
    """Return the places of the quantities that are compared, largest first."""
    return np.argsort(-values, kind="stable")[:MOST_COMPARED]


def differing(draws: Floats, confidence: float) -> Indices:
    """Return one row i < j for each two columns whose difference has an interval over the draws that leaves out 0.

    Each side's share is counted as (1 + draws) / (1 + all draws), so that too few draws show no difference.
    """
    columns = np.ascontiguousarray(draws.T)
    not_above = np.array([np.count_nonzero(column <= columns, axis=1) for column in columns])
    rarer = np.minimum(not_above, not_above.T).reshape(len(columns), len(columns))
    return np.argwhere(np.triu(2 * (1 + rarer) <= (1 - confidence + 1e-12) * (1 + len(draws)), 1))
