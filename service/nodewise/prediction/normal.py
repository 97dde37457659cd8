"""Each cell of a multivariate normal row, given the other cells that are present.

With K the precision, M a row's gaps and V the inverse of K_MM, the gaps have the mean -V K_MO x_O and the covariance V.
With the gaps at that mean, a present cell j has the precision k = K_jj - K_jM V K_Mj and the mean x_j - (K x)_j / k
(Lauritzen 1996, appendix C). K is sparse, so V falls into small blocks: the connected sets of gaps.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.cholesky import factorise, solve
from nodewise.estimation.sparse import Sparse, offsets
from nodewise.runtime.compiled import ZERO, kernel, step

_NO_SUMS = np.empty((0, 0))
_LOG_TWO_PI = float(np.log(2 * np.pi))


class Conditionals(NamedTuple):
    filled: Floats
    """The rows with each gap at its mean."""
    means: Floats
    variances: Floats
    log_densities: Floats
    """Of each row's present cells together."""


@dataclass(frozen=True)
class Normal:
    """A normal distribution with mean 0."""

    matrix: Floats
    """The precision."""
    precision: Sparse
    log_determinant: float

    @classmethod
    def of(cls, precision: Floats) -> "Normal":
        """Raises LinAlgError unless the matrix is positive definite."""
        rows, columns = np.nonzero(precision)
        entries = Sparse(offsets(np.count_nonzero(precision, axis=1)), columns.copy(), precision[rows, columns])
        return cls(precision, entries, 2 * float(np.log(np.linalg.cholesky(precision).diagonal()).sum()))

    def given(self, rows: Floats, gap_sums: Floats = _NO_SUMS) -> Conditionals:
        """The covariance of each row's gaps is added to `gap_sums`."""
        filled, gaps = np.array(rows, order="C"), np.count_nonzero(np.isnan(rows), axis=1)
        means, variances, misfits = np.empty(rows.shape), np.empty(rows.shape), np.empty(len(rows))
        _condition(self.precision, int(gaps.max()), filled, means, variances, misfits, gap_sums)
        log_densities = (self.log_determinant - misfits - (rows.shape[1] - gaps) * _LOG_TWO_PI) / 2
        return Conditionals(filled, means, variances, log_densities)

    def unaware_of(self, own: Indices, near: Indices, rows: Floats, given: Conditionals) -> Floats:
        """Return the filled columns `near`, with their gaps filled as if the columns `own` were missing too.

        Only these columns move, which is exact unless their gaps have further gaps for neighbours.
        """
        found = given.filled[:, near]
        at = np.flatnonzero(np.isnan(rows[:, near]).any(axis=1) & ~np.isnan(rows[:, own[0]]))
        if len(at):
            block = np.union1d(own, near)
            cells, local = np.ix_(at, block), self.matrix[np.ix_(block, block)]
            pulls = (given.filled[cells] - given.means[cells]) / given.variances[cells]
            shifts = np.linalg.solve(local, pulls.T).T
            free = np.isnan(rows[cells]) | np.isin(block, own)
            moves = Normal.of(local).given(np.where(free, np.nan, shifts)).filled - shifts
            found[at] += moves[:, block.searchsorted(near)]
        return found


@kernel
def _condition(
    precision: Sparse, most_gaps: int, rows: Floats, means: Floats, variances: Floats, misfits: Floats, sums: Floats
) -> None:
    """Fill the rows in place. A misfit is x'Kx plus the log determinant of K_MM."""
    indptr, indices, values = precision
    p, count, log_determinant = rows.shape[1], 0, 0.0
    places, gaps, pulls = np.empty(p, np.int64), np.empty(p, np.int64), np.empty(p)
    covariance, own = np.empty((most_gaps, most_gaps)), np.empty(p)
    for at in range(len(rows)):
        row, changed = rows[at], at == 0
        for j in range(p):
            changed |= np.isnan(row[j]) != (places[j] >= 0)
        if changed:
            count, log_determinant = _invert_gaps(precision, row, places, gaps, covariance)
            _variances(precision, places, covariance, own)
        for a in range(count):
            pulls[a] = 0.0
            for entry in range(indptr[gaps[a]], indptr[gaps[a] + 1]):
                if places[indices[entry]] < 0:
                    pulls[a] -= values[entry] * row[indices[entry]]
        for a in range(count):
            mean = 0.0
            for b in range(count):
                mean += covariance[a, b] * pulls[b]
            row[gaps[a]] = mean
            for b in range(count if len(sums) else 0):
                sums[gaps[a], gaps[b]] += covariance[a, b]
        misfit = log_determinant
        for j in range(p):
            product = 0.0
            for entry in range(indptr[j], indptr[j + 1]):
                product += values[entry] * row[indices[entry]]
            means[at, j], variances[at, j] = row[j] - product * own[j], own[j]
            misfit += row[j] * product
        misfits[at] = misfit


@kernel
def _invert_gaps(precision: Sparse, row: Floats, places: Indices, gaps: Indices, inverse: Floats) -> tuple[int, float]:
    """List the gaps, one connected set after another, and find V. Return their number and log det K_MM."""
    count, log_determinant, block = ZERO, 0.0, np.empty(inverse.shape)
    for j in range(len(row)):
        places[j] = -1
    for root in range(len(row)):
        if np.isnan(row[root]) and places[root] < 0:
            first, count = count, connected_gaps(precision, row, root, count, places, gaps, block)
            for a in range(first, count):
                log_determinant += 2 * np.log(block[a - first, a - first])
                for b in range(len(inverse)):
                    inverse[a, b] = a == b
                solve(block, count - first, inverse[a, first:])
    return count, log_determinant


@step
def connected_gaps(
    precision: Sparse, row: Floats, root: int, first: int, places: Indices, gaps: Indices, block: Floats
) -> int:
    """List the gaps that are connected to this one from `gaps[first]` on, and return where the list ends.

    `places` says where each is listed, and is -1 for any other cell. `block` gets the Cholesky factor of their K.
    """
    indptr, indices, values = precision
    places[root], gaps[first], done, count = first, root, first, first + 1
    while done < count:
        for b in range(done - first):
            block[done - first, b] = 0.0
        for entry in range(indptr[gaps[done]], indptr[gaps[done] + 1]):
            other = indices[entry]
            if np.isnan(row[other]):
                if places[other] < 0:
                    places[other], gaps[count] = count, other
                    count += 1
                block[done - first, places[other] - first] = values[entry]
        done += 1
    factorise(block, count - first, 0.0)
    return count


@kernel
def _variances(precision: Sparse, places: Indices, covariance: Floats, variances: Floats) -> None:
    indptr, indices, values = precision
    for j in range(len(places)):
        if places[j] >= 0:
            variances[j] = covariance[places[j], places[j]]
            continue
        diagonal = lost = 0.0
        for first in range(indptr[j], indptr[j + 1]):
            place = places[indices[first]]
            if indices[first] == j:
                diagonal = values[first]
            elif place >= 0:
                for second in range(indptr[j], indptr[j + 1]):
                    if places[indices[second]] >= 0:
                        lost += values[first] * covariance[place, places[indices[second]]] * values[second]
        variances[j] = 1 / max(diagonal - lost, 1e-14 * diagonal)
