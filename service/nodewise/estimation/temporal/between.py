"""The between network: the engine on the subjects' means.

A mean of few rows also holds the rise and fall of those rows, and so their network. Half the
difference between the means of two halves of a subject's rows holds about as much of that, and nothing else. Its
covariance is taken out of that of the means, which is our own form of a split-half correction.
"""

from dataclasses import dataclass, replace

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.groups import group_means, level_codes
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.evidence.clustering import Units
from nodewise.estimation.temporal.designs import Knowledge, undirected_design
from nodewise.estimation.temporal.probable import Estimates, probable_graph
from nodewise.estimation.temporal.series import Mend, Series, model_for
from nodewise.runtime.pool import Pool

_LEAST_SUBJECTS = 10
_SUBJECTS_PER_COLUMN = 4
_ROWS_FOR_QUARTERS = 30
_NEGLIGIBLE_NOISE = 0.15
_LEAST_RELIABILITY = 0.2


@dataclass(frozen=True)
class Between:
    edges: Estimates
    noise: float
    """The share of the means' variance that comes from within subjects, in the mean column."""
    corrected: bool

    @property
    def blurred(self) -> bool:
        return self.noise > _NEGLIGIBLE_NOISE and not self.corrected


def between_network(series: Series, knowledge: Knowledge, mend: Mend, seed: int, pool: Pool) -> Between | None:
    """Every row of a subject counts towards the mean, whether or not it makes a pair."""
    named, columns = series.subjects >= 0, series.columns
    subjects, values = level_codes(series.subjects[named]), columns.values[named]
    if subjects.max(initial=0) + 1 < _LEAST_SUBJECTS:
        return None
    means = group_means(values, subjects)
    level = ~(np.fmax.reduce(means) - np.fmin.reduce(means) > 1e-10 * np.fmax.reduce(np.abs(values)))
    rows = Rows(means, isolated=columns.isolated.union(np.flatnonzero(level).tolist()))
    nodes = np.setdiff1d(np.arange(len(columns)), list(rows.isolated))
    spread, noise = _standardised(means[:, nodes], _half_differences(values[:, nodes], subjects))
    moving = np.isin(nodes, list(series.lagged.isolated), invert=True)
    noise *= moving
    share = float(np.minimum(np.square(noise).mean(axis=0), 1.0).sum() / max(moving.sum(), 1))
    if corrected := share > _NEGLIGIBLE_NOISE and len(means) >= _SUBJECTS_PER_COLUMN * len(nodes):
        rows = _without_noise(rows, nodes, spread, noise)
    model = model_for(mend(rows), undirected_design(columns, knowledge), pool)
    graph = probable_graph(model, Units.of(np.arange(len(rows))), seed, pool.part(0.3, 1.0))
    return Between(graph.edges, share, corrected)


def _half_differences(values: Floats, subjects: Indices) -> Floats:
    """Return one row for each subject who has several. The subjects ascend.

    A long series sets its middle half against both ends, so that a lasting change is not taken for noise.
    """
    sizes, starts = np.bincount(subjects)[subjects], np.unique(subjects, return_index=True)[1]
    places = (np.arange(len(subjects)) - starts[subjects]) / sizes
    halves = 2 * subjects + np.where(sizes >= _ROWS_FOR_QUARTERS, np.abs(places - 0.5) < 0.25, places >= 0.5)
    means = group_means(values[sizes > 1], level_codes(halves[sizes > 1]))
    return (means[1::2] - means[::2]) / 2


def _standardised(means: Floats, differences: Floats) -> tuple[Floats, Floats]:
    """Centre both, with 0 for a gap, and put them in units of the means' sd."""
    spread, noise = (
        np.nan_to_num(part - np.nansum(part, axis=0) / np.maximum(np.isfinite(part).sum(axis=0), 1))
        for part in (means, differences)
    )
    sd = spread.std(axis=0)
    return spread / sd, noise / sd


def _without_noise(rows: Rows, nodes: Indices, spread: Floats, noise: Floats) -> Rows:
    """Shrink each direction to its reliable variance, and count the subjects as fewer for the noise of doing so."""
    root = np.linalg.cholesky(spread.T @ spread / len(spread) + 1e-9 * np.eye(len(nodes)))
    whitened = np.linalg.solve(root, noise.T)
    shares, directions = np.linalg.eigh(whitened @ whitened.T / len(noise))
    reliabilities = np.clip(1 - shares, _LEAST_RELIABILITY, 1.0)
    shrunk = np.linalg.solve(root, spread.T).T @ (directions * np.sqrt(reliabilities)) @ (root @ directions).T
    ratio = float(np.mean(1 / reliabilities - 1))
    rows = rows.with_columns(nodes, np.where(np.isnan(rows.columns(nodes)), np.nan, shrunk))
    return replace(rows, design_effect=1 + 2 * ratio * (1 + ratio))
