"""Rows with their gaps filled, and nothing else."""

import numpy as np

from nodewise.arrays import Floats
from nodewise.prediction.cells import Cells, in_chunks
from nodewise.prediction.model import Model
from nodewise.runtime.pool import Pool


def completed_rows(model: Model, values: Floats, pool: Pool) -> Floats:
    if model.is_plain and not model.levels and not model.document.formulas:
        completed = model.normal.filled(values, *model.moments, pool)
        if np.isfinite(completed).all():
            return completed
    return np.vstack(list(in_chunks(lambda rows: Cells.of(model, rows).completed(), model, values, pool)))
