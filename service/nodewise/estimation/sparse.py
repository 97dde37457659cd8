"""Sparse rows as plain arrays, which kernels can take and which cost microseconds to make."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices, Mask

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Sparse(NamedTuple):
    """Rows in CSR form, each with its indices ascending. The matrix is square unless a width is given."""

    indptr: Indices
    indices: Indices
    values: Floats

    @property
    def size(self) -> int:
        return len(self.indptr) - 1

    @property
    def counts(self) -> Indices:
        """The number of entries in each row."""
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def rows(self) -> Indices:
        """The row of each entry."""
        return np.arange(self.size).repeat(self.counts)

    def with_values(self, values: Floats) -> "Sparse":
        return Sparse(self.indptr, self.indices, values)

    def where(self, kept: Mask) -> "Sparse":
        """Return some of the entries."""
        return Sparse(offsets(np.bincount(self.rows[kept], minlength=self.size)), self.indices[kept], self.values[kept])

    def dense(self, width: int | None = None) -> Floats:
        matrix = np.zeros((self.size, width or self.size))
        matrix[self.rows, self.indices] = self.values
        return matrix

    def to_scipy(self, width: int | None = None) -> "csr_array":
        from scipy.sparse import csr_array

        # Much of scipy.sparse.csgraph and scikit-learn takes 32-bit indices only.
        arrays = (self.values, self.indices.astype(np.int32), self.indptr.astype(np.int32))
        return csr_array(arrays, shape=(self.size, width or self.size))


def offsets(counts: Indices) -> Indices:
    """Return where each row starts, and where the last one ends."""
    indptr = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=indptr[1:])
    return indptr


def spans(starts: Indices, sizes: Indices) -> Indices:
    """Return the ranges of these starts and sizes, end to end."""
    ends = offsets(sizes)
    return (starts - ends[:-1]).repeat(sizes) + np.arange(ends[-1])


def stacked(parts: Sequence[Sparse]) -> Sparse:
    if len(parts) == 1:
        return parts[0]
    return Sparse(
        offsets(np.concatenate([part.counts for part in parts])),
        np.concatenate([part.indices for part in parts]),
        np.concatenate([part.values for part in parts]),
    )


def from_entries(rows: Indices, columns: Indices, values: Floats, size: int) -> Sparse:
    """From entries in any order, none of them repeated."""
    order = np.lexsort((columns, rows))
    return Sparse(offsets(np.bincount(rows, minlength=size)), columns[order], values[order])


def rows_where(chosen: Mask, first: Sparse, second: Sparse) -> Sparse:
    """The chosen rows from `first`, and the others from `second`."""
    own, other = chosen[first.rows], ~chosen[second.rows]
    return from_entries(
        np.concatenate([first.rows[own], second.rows[other]]),
        np.concatenate([first.indices[own], second.indices[other]]),
        np.concatenate([first.values[own], second.values[other]]),
        first.size,
    )
