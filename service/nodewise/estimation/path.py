"""The regressions along a grid of shared penalties."""

import numpy as np

from nodewise.arrays import Floats
from nodewise.estimation.models.base import NodeModel, Regressions
from nodewise.estimation.network import with_more_responses
from nodewise.runtime.pool import Pool


def default_grid(model: NodeModel, count: int = 20, ratio: float | None = None) -> Floats:
    """Space penalties by logarithm, from the empty graph down to where each node has a few chance neighbours."""
    sample, top = model.sample, model.largest_penalties().max() * (1 + 1e-12) or 1.0
    if ratio is None:
        chance = max(np.sqrt(2 * np.log(sample.nodes)) - 1, 1) / np.sqrt(sample.effective_n)
        typical_scale = np.median(sample.scales) * np.median(model.penalty_scales())
        ratio = float(np.clip(chance * typical_scale / top, 1e-4, 0.5))
    return top * ratio ** np.linspace(0, 1, count)


def along_grid(model: NodeModel, penalties: Floats, pool: Pool) -> list[Regressions]:
    """The penalties must fall."""
    grid = np.broadcast_to(penalties[:, None], (len(penalties), model.sample.p))
    fits = model.path(grid, pool)
    wider = with_more_responses(model, fits, pool.silent())
    return fits if wider is None else along_grid(wider, penalties, pool.silent())
