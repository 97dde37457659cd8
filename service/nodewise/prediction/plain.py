"""What is most often asked of a model of plain numbers, each in one pass and several times as fast as `Cells`."""

from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.sparse import Sparse
from nodewise.prediction.model import Model
from nodewise.runtime.chunks import over_chunks
from nodewise.runtime.compiled import kernel
from nodewise.runtime.pool import Pool, joined

_ROWS_AT_ONCE = 32


class PlainScores(NamedTuple):
    log_densities: Floats
    """Not finite for a row with a gap or an overflow, whose other figures mean nothing."""
    scores: Floats
    blamed: Indices


@np.errstate(all="ignore")
def plain_scores(model: Model, values: Floats, pool: Pool) -> PlainScores:
    (means, scales), precision = model.moments, model.normal.precision
    units = 1 / np.sqrt(precision.values[precision.indices == precision.rows]) / model.spreads
    forms, scores, blamed = joined(
        over_chunks(lambda rows: _scan(rows, means, 1 / scales, precision, units), values, pool)
    )
    constant = model.normal.log_determinant - np.sum(np.log(2 * np.pi) + 2 * np.log(scales))
    return PlainScores((constant - forms) / 2, scores, blamed)


@kernel
def _scan(
    rows: Floats, means: Floats, factors: Floats, precision: Sparse, units: Floats
) -> tuple[Floats, Floats, Indices]:
    """Return x'Kx, and the size and place of the largest entry of Kx in `units`.

    A few rows at a time are turned, so that each entry of K acts on a vector.
    """
    indptr, indices, values = precision
    forms, scores, blamed = np.zeros(len(rows)), np.zeros(len(rows)), np.zeros(len(rows), np.int64)
    turned, products = np.empty((len(means), _ROWS_AT_ONCE)), np.empty(_ROWS_AT_ONCE)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        some, sums, largest, places = rows[part], forms[part], scores[part], blamed[part]
        for at in range(len(some)):
            for j in range(len(means)):
                turned[j, at] = (some[at, j] - means[j]) * factors[j]
        for j in range(len(means)):
            for at in range(len(some)):
                products[at] = 0.0
            for entry in range(indptr[j], indptr[j + 1]):
                value, other = values[entry], np.uint64(indices[entry])
                for at in range(len(some)):
                    products[at] += value * turned[other, at]
            unit = units[j]
            for at in range(len(some)):
                sums[at] += products[at] * turned[j, at]
                size, so_far = abs(products[at]) * unit, largest[at]
                places[at] = j if size > so_far else places[at]
                largest[at] = size if size > so_far else so_far
    return forms, scores, blamed
