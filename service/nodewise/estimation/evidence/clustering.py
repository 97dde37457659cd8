"""How much more an edge's estimate varies from unit to unit than independent rows would let it.

Where subjects' own coefficients differ, their rows do not add up to evidence on the average. The variance by unit
(Liang and Zeger 1986) allows for that: it is what leaving out one subject or block at a time gives, without refits.
Scaling each unit's part for its leverage makes it the jackknife's. With few units these variances are noisy, so
each is shrunk towards the mean of all as far as their spread is only noise (Efron and Morris 1973).
"""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.moments import reciprocal
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.sparse import Sparse
from nodewise.runtime.pool import Pool

_LEAST_SUBJECTS = 5
_ROWS_IN_A_BLOCK = 6
_LEAST_BLOCKS, _MOST_BLOCKS = 60, 200


@dataclass(frozen=True)
class Units:
    starts: Indices
    """The first row of each."""
    are_subjects: bool

    @classmethod
    def of(cls, subjects: Indices) -> "Units":
        """The rows are sorted by subject. Where subjects are few, the units are blocks of consecutive rows."""
        starts, n = np.flatnonzero(np.diff(subjects, prepend=-2)), len(subjects)
        if len(starts) >= _LEAST_SUBJECTS:
            return cls(starts, True)
        return cls(np.arange(0, n, max(min(_ROWS_IN_A_BLOCK, n // _LEAST_BLOCKS), n // _MOST_BLOCKS, 1)), False)

    def freedom(self, n: int) -> float:
        """Count the degrees of freedom of a variance between units, which unequal sizes lower (Kish 1965)."""
        return max(n * n / float(np.square(np.diff(self.starts, append=n)).sum()) - 1, 1.0)


@dataclass(frozen=True)
class DesignEffects:
    factors: Floats
    """On each pair's variance. None is below 1."""
    freedom: float

    @classmethod
    def shrunk(cls, ratios: Floats, freedom: float) -> "DesignEffects":
        if not len(ratios):
            return cls(ratios, freedom)
        # The logarithm keeps a few huge ratios from raising all. Its mean and variance are a chi-square's.
        logs, noise = np.log(np.maximum(ratios, 1e-3)) + 1 / freedom, 2 / freedom * (1 + 1 / freedom)
        # A spread that is within two standard errors of the noise's counts as none.
        own = max(1 - noise * (1 + 2 * (2 / len(logs)) ** 0.5) / (logs.var() + 1e-300), 1 / len(logs))
        return cls(np.exp(np.maximum(logs.mean() + own * (logs - logs.mean()), 0.0)), freedom / own)

    def deviates(self, z: Floats) -> Floats:
        """Return the standard normal deviates that are as rare as these scores are under Student's t."""
        squares = (self.freedom - 0.5) * np.log1p(z * z / self.factors / self.freedom)
        return np.copysign(np.sqrt(squares), z)


def variance_ratios(sample: Sample, neighbours: Sparse, terms: Sparse, units: Units, pool: Pool) -> Floats:
    """For each entry of `terms`: its variance by unit over that by row, in a regression on the row's neighbours."""
    columns = np.empty((sample.p, sample.n))
    np.subtract(sample.values.T, sample.moments.mean[:, None], out=columns)
    columns *= reciprocal(sample.moments.sd)[:, None]
    np.nan_to_num(columns, copy=False)
    ratios = np.empty(len(terms.indices))

    def fill(start: int, stop: int) -> None:
        for node in (start + np.flatnonzero(terms.counts[start:stop])).tolist():
            span = slice(*terms.indptr[node : node + 2])
            given = neighbours.indices[neighbours.indptr[node] : neighbours.indptr[node + 1]]
            ratios[span] = _ratios(columns, node, given, terms.indices[span], units.starts)

    pool.over_nodes(fill, sample.p, len(ratios) * sample.n * 1e-8)
    return ratios


def _ratios(columns: Floats, node: int, given: Indices, tested: Indices, starts: Indices) -> Floats:
    fitted, left = columns[given], columns[np.append(tested, node)]
    duals = np.linalg.solve(fitted @ fitted.T + 1e-9 * columns.shape[1] * np.eye(len(given)), fitted)
    left -= (left @ fitted.T) @ duals
    predictors, residual = left[:-1], left[-1]
    # What the other neighbours leave of a neighbour is, up to scale, its row of the pseudo-inverse.
    among, places = np.nonzero(tested[:, None] == given)
    predictors[among] = duals[places]
    scores, squares = (np.add.reduceat(predictors * other, starts, axis=1) for other in (residual, predictors))
    total = squares.sum(axis=1) + 1e-300
    slopes = scores.sum(axis=1) / total
    leverages = np.minimum(squares / total[:, None], 0.99)
    by_unit = np.square((scores - slopes[:, None] * squares) / (1 - leverages)).sum(axis=1) * (1 - 1 / len(starts))
    by_row = total * np.maximum(residual @ residual - slopes**2 * total, 1e-12) / columns.shape[1]
    return by_unit / by_row
