"""Takes each row's level, such as its depth, out of the logarithms of its parts. The method is our own.

A cell with reads moves with the level and a zero does not, so a column's loading is its share of cells above zero.
The level is read off by generalised least squares, and `latent` takes it out without making the columns dependent.
"""

import numpy as np

from nodewise.arrays import Floats
from nodewise.estimation.transforms.components import Components, row_chunks
from nodewise.runtime.pool import Pool

FEW_ZEROS = 0.95
"""The loading under which zeros bend a column's mean over the levels."""

_UNEVEN = 0.5
"""The loading under which they make its variance uneven too."""
_ROUNDS = 4
_LEAST_VARIANCE = 0.3
_LEAST_ROWS = 30


def remove_level(logs: Floats, loadings: Floats, pool: Pool, *, has_floor: bool) -> None:
    """Change `logs` in place. The columns keep their means and their gaps, and one with no loading all its cells."""
    if np.count_nonzero(loadings) < 2:
        return
    gaps = np.isnan(logs)
    mean = logs.sum(axis=0, where=~gaps) / np.maximum(len(logs) - gaps.sum(axis=0), 1)
    logs -= mean
    if gaps.any():
        logs[gaps] = 0.0
        logs += gaps * (logs @ loadings / np.maximum(~gaps @ loadings**2, 1e-300))[:, None] * loadings
    level = _as_if_independent(logs, loadings)
    if has_floor and len(logs) >= _LEAST_ROWS and (loadings[loadings > 0] < FEW_ZEROS).any():
        _even_out(logs, loadings, level, pool)
        level = _as_if_independent(logs, loadings)
    level.sparsest(logs).exchange(logs, pool)
    logs += mean
    logs[gaps] = np.nan


def _as_if_independent(centred: Floats, loadings: Floats) -> Components:
    """Weigh each column by the inverse of its own variance."""
    n = len(centred)
    variances, weights, lost = np.einsum("ij,ij->j", centred, centred) / n, loadings**4, 0.0
    for _ in range(_ROUNDS):
        weights = weights / (weights @ loadings)
        level = centred @ weights
        left = np.maximum(variances - loadings * (2 * (level @ centred) - loadings * (level @ level)) / n, 1e-12)
        lost = lost or weights**2 @ left
        weights = loadings / (left + loadings**2 * lost)
        lost = 1 / (weights @ loadings)
    return Components((loadings * lost**0.5)[:, None], (weights * lost**0.5)[:, None])


def _even_out(centred: Floats, loadings: Floats, level: Components, pool: Pool) -> None:
    """Shallow rows have more zeros, so scarce columns would share a bend in their means and a trend in their spread."""
    scores = (centred @ level.weights)[:, 0]
    basis = np.linalg.qr(np.vander(scores / scores.std(), 3, increasing=True))[0]
    bends = basis[:, 2] @ centred * ((loadings > 0) & (loadings < FEW_ZEROS))
    uneven, spreads = (loadings > 0) & (loadings < _UNEVEN), np.zeros((3, len(loadings)))
    for part in row_chunks(centred, pool):
        centred[part] -= np.outer(basis[part, 2], bends) + np.outer(scores[part], level.loadings)
        spreads += basis[part].T @ centred[part] ** 2
    spreads = spreads[:, uneven] / np.maximum(spreads[0, uneven] * basis[0, 0], 1e-300)
    for part in row_chunks(centred, pool):
        centred[part, uneven] /= np.sqrt(np.maximum(basis[part] @ spreads, _LEAST_VARIANCE))
        centred[part] += np.outer(scores[part], level.loadings)
    centred -= centred.mean(axis=0) * uneven
