"""The responses and predictors of every node's regression, as the kernels take them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.coding import Coding
from nodewise.estimation.data.moments import reciprocal
from nodewise.estimation.data.rows import Adjustment
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.models.glm.families import GAUSSIAN, LOGISTIC, MULTINOMIAL, POISSON
from nodewise.estimation.sparse import offsets

FAMILIES = {"binary": LOGISTIC, "categorical": MULTINOMIAL, "count": POISSON}
"""A node of any other type is Gaussian."""

_SPAN = 2.0
"""Of a column that has no levels, in standard deviations, which is that of an even binary one (Gelman 2008)."""


class Columns(NamedTuple):
    x: Floats
    """One row for each predictor column, standardised, with 0 for a gap. The nodes' come first, then `own`, then 1."""
    starts: Indices
    """Where each node's columns are in `x`."""
    own: Indices
    """The same for what the steps took out of a discrete node, which is an unpenalised term of its regression."""
    spans: Floats
    """For each column, the distance between its levels."""
    y: Floats
    """One row for each node, with NaN for a gap: standardised values, counts, or places among the levels present."""
    families: Indices
    classes: Indices
    """The number of each node's linear predictors."""
    counts: Floats
    """The number of rows in which each node is present, or their weight."""
    weights: Floats
    """Of the rows, with a mean of 1. It is empty if they have none."""
    scales: Floats
    """The root of each response's total variance, which is the gradient that a correlation of 1 gives."""
    baselines: Floats
    """Nodes x classes: the intercepts without any predictor."""
    codes: NDArray[np.uint8]
    """Like `y`, with one more code for a gap."""
    code_counts: Indices
    """The number of each node's codes, or 0 unless they decide its columns in `x`."""

    def sizes(self, nodes: Indices, terms: Indices) -> Indices:
        """Count the parameters of these terms in these nodes' regressions. The two arrays broadcast."""
        widths = np.where(terms == nodes, np.diff(self.own)[nodes] + 1, np.diff(self.starts)[terms])
        return widths * self.classes[nodes]

    def totals(self, cells: np.ndarray) -> Floats:
        """Add up each row of an array that has one column for each of the sample's rows, by their weights."""
        return cells @ self.weights if len(self.weights) else cells.sum(axis=1, dtype=np.float64)

    def without_rows(self, rows: Indices) -> "Columns":
        y = self.y.copy()
        y[:, rows] = np.nan
        return self._replace(y=y, counts=np.maximum(self.totals(np.isfinite(y)), 1.0), code_counts=0 * self.code_counts)


def columns_of(sample: Sample, coding: Coding, linear: Sample) -> Columns:
    levels, p = sample.rows.original, sample.p
    families = np.array([FAMILIES.get(variable.type, GAUSSIAN) for variable in sample.rows.variables]) * sample.usable
    removed, owners = _removed(sample, coding, linear, families)
    x = np.ones((linear.p + len(removed) + 1, sample.n))
    nodes = x[: linear.p]
    np.subtract(linear.values.T, linear.moments.mean[:, None], out=nodes)
    nodes *= reciprocal(linear.moments.sd)[:, None]
    x[linear.p : -1] = removed
    y = x[coding.starts[:-1]]
    if sample.gaps is not None:
        np.nan_to_num(x, copy=False)
    classes, scales = np.ones(p, np.int64), np.ones(p)
    baselines = np.zeros((p, coding.widths.max() + 1))
    y[families != GAUSSIAN] = levels.T[families != GAUSSIAN]
    weights = sample.rows.relative_weights
    masses = np.ones(sample.n) if weights is None else weights
    counts, totals = np.full(p, float(sample.n)), y @ masses
    gappy = np.isnan(totals)
    counts[gappy], totals[gappy] = np.maximum(np.isfinite(y[gappy]) @ masses, 1e-300), np.nan_to_num(y[gappy]) @ masses
    means = totals / counts
    binary, count = families == LOGISTIC, families == POISSON
    means[binary] = means[binary].clip(1e-15, 1 - 1e-15)
    scales[binary], scales[count] = np.sqrt(means[binary] * (1 - means[binary])), np.sqrt(means[count])
    baselines[binary, 0], baselines[count, 0] = np.log(means[binary] / (1 - means[binary])), np.log(means[count])
    for node in coding.contrasts:
        present = ~np.isnan(y[node])
        y[node, present] = places = np.unique(y[node, present], return_inverse=True)[1]
        tallies = np.bincount(places, masses[present])
        classes[node], scales[node] = len(tallies), np.sqrt(1 - np.square(tallies / counts[node]).sum())
        baselines[node, : len(tallies)] = np.log(tallies) - np.log(tallies).mean()
    spans = np.append(np.full(len(x) - 1, _SPAN), 0.0)
    stepped = np.isin(families, (LOGISTIC, MULTINOMIAL)).repeat(coding.widths)
    spans[: linear.p][stepped] = np.maximum(reciprocal(linear.moments.sd)[stepped], _SPAN)
    own = linear.p + offsets(np.bincount(owners, minlength=p))
    # Adjustments and filled gaps give a column other values than those of its levels.
    plain = (binary | (families == MULTINOMIAL)) & (np.diff(own) == 0)
    if levels is not sample.values:
        plain &= ~binary | ((levels == sample.values) | np.isnan(sample.values)).all(axis=0)
    code_counts = (np.maximum(classes, 2) + gappy) * plain
    codes = np.fmin(y if plain.all() else y * plain[:, None], np.maximum(code_counts - 1, 0)[:, None]).astype(np.uint8)
    masses = masses[:0] if weights is None else masses
    return Columns(
        x, coding.starts, own, spans, y, families, classes, counts, masses, scales, baselines, codes, code_counts
    )


def _removed(sample: Sample, coding: Coding, linear: Sample, families: Indices) -> tuple[Floats, Indices]:
    """Return what the steps took out of the discrete nodes' columns, standardised and one a row, and whose each is."""
    rows, owners = sample.rows, coding.owners
    if not any(isinstance(step, Adjustment) for step in rows.steps):
        return np.empty((0, sample.n)), owners[:0]
    before, linked = coding.columns(rows.original), (families != GAUSSIAN)[owners]
    removed = (before - linear.values)[:, linked]
    sd = np.nanstd(removed, axis=0)
    kept = sd > 1e-9 * np.nanstd(before[:, linked], axis=0)
    removed = removed[:, kept]
    return np.nan_to_num((removed - np.nanmean(removed, axis=0)) / sd[kept]).T, owners[linked][kept]
