"""The log density of rows, in the data's units.

It is the normal density of the continuous and ordinal cells given the rest, times the chance of each other cell given
its neighbours. So it is the likelihood where all nodes are continuous or latent, and otherwise in part Besag's (1975)
pseudo-likelihood. Gaps are integrated out, and so are the intervals of latent nodes.
"""

import numpy as np

from nodewise.arrays import Floats
from nodewise.estimation.data.normal import Normal
from nodewise.prediction.cells import Cells, in_chunks
from nodewise.prediction.model import Model
from nodewise.prediction.plain import plain_scores
from nodewise.runtime.pool import Pool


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
