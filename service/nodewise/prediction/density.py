"""The log density of rows, in the data's units.

It is the normal density of the continuous and ordinal cells given the rest, times the chance of each other cell given
its neighbours. So it is the likelihood where all nodes are continuous or latent, and otherwise in part Besag's (1975)
pseudo-likelihood. Gaps are integrated out, and so are the intervals of latent nodes.
"""

from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.normal import Normal
from nodewise.estimation.sparse import Sparse
from nodewise.prediction.cells import Cells, in_chunks
from nodewise.prediction.model import Model
from nodewise.runtime.chunks import over_chunks
from nodewise.runtime.compiled import kernel
from nodewise.runtime.pool import Pool, joined

_ROWS_AT_ONCE = 32


def log_densities(model: Model, values: Floats, pool: Pool) -> Floats:
    if not model.is_plain:
        return _of_any_rows(model, values, pool)
    densities = plain_scores(model, values, pool).log_densities
    if (rest := ~np.isfinite(densities)).any():
        densities[rest] = _of_any_rows(model, values[rest], pool)
    return densities


def _of_any_rows(model: Model, values: Floats, pool: Pool) -> Floats:
    own = model.coding.starts[model.linear]
    others = np.setdiff1d(np.arange(len(model.coding.owners) - model.document.hidden), own)
    rest = None
    if len(others):
        rest = Normal(np.linalg.inv(np.linalg.inv(model.normal.matrix)[np.ix_(others, others)]))

    def of_chunk(rows: Floats) -> Floats:
        cells = Cells.of(model, rows)
        units = ~cells.gaps[:, model.linear] @ np.log(model.moments[1][own])
        densities = cells.conditionals.log_densities + np.nansum(cells.log_slopes(), axis=1) - units
        if rest is not None:
            densities -= rest.given(cells.standard[:, others]).log_densities
        return densities + np.nansum([found.log_chances for found in cells.discrete.values()], axis=0)

    return np.concatenate(list(in_chunks(of_chunk, model, values, pool)))


class PlainScores(NamedTuple):
    log_densities: Floats
    """Not finite for a row with a gap or an overflow, whose other figures mean nothing."""
    scores: Floats
    blamed: Indices


@np.errstate(all="ignore")
def plain_scores(model: Model, values: Floats, pool: Pool) -> PlainScores:
    """Score complete rows of plain numbers in one pass, which is several times as fast as `Cells`."""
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
