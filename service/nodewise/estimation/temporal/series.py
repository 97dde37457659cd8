"""The rows in time. They are lagged, centred and averaged as coded columns, and reach the engine as nodes."""

from dataclasses import dataclass, field, replace

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.coding import Coding, orthogonal_contrasts
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.data.sample import LINKED
from nodewise.estimation.temporal.centring import autoregressions, predicted
from nodewise.estimation.temporal.fixed_effects import FixedEffects
from nodewise.estimation.temporal.timeline import Timeline
from nodewise.runtime.pool import Pool

MOST_VAR_PARAMETERS = 120
"""For each response of a full vector autoregression, beyond which it would take most of an analysis's time."""
ROWS_PER_CORRECTED_SLOPE = 10
"""With fewer, only the autoregressive effects are corrected for centring. They bear most of the bias."""


@dataclass(frozen=True)
class Series:
    nodes: Rows
    """All the rows that have values, in the order of time, as `coded_nodes` returns them."""
    coding: Coding
    subjects: Indices
    """Of the same rows."""
    lags: int
    lagged: Rows
    """The coded columns at lag 1, at lag 2 and so on, and last the responses, less their `effects`."""
    effects: FixedEffects
    timeline: Timeline
    """Of the responses."""

    @property
    def lagged_coding(self) -> Coding:
        times, p, tables = self.lags + 1, self.coding.size, self.coding.contrasts
        return Coding(p * times, {lag * p + node: table for lag in range(times) for node, table in tables.items()})

    @property
    def by_lag(self) -> Floats:
        """`lagged` as rows x (lags + 1) x columns."""
        return self.lagged.values.reshape(len(self.lagged), self.lags + 1, -1)

    def can_fit_full_var(self, n_parameters: float) -> bool:
        """Tell whether a regression on all the lagged columns has at most so many slopes, and is quick to solve."""
        return self.lags * len(self.coding.owners) <= min(n_parameters, MOST_VAR_PARAMETERS)

    def bias_corrected(self) -> "Series":
        """Add to the responses what centring takes from their slopes, so that least squares is unbiased."""
        lagged, effects, coding = self.lagged, self.effects, self.coding
        scales = np.sqrt(np.nansum(np.square(self.by_lag), axis=(0, 1))) + 1e-300
        centred = np.nan_to_num(self.by_lag / scales, copy=False)
        centred *= np.reshape(effects.roots, (-1, 1, 1))
        together = len(effects.starts) > 1 and self.can_fit_full_var(lagged.effective_n / ROWS_PER_CORRECTED_SLOPE)
        fits, values = autoregressions(centred, effects, self.timeline.ticks, together=together), lagged.values.copy()
        values[:, -len(scales) :] += predicted(fits.corrections, centred) * scales / effects.roots
        retained = np.tile(np.bincount(coding.owners, fits.retained) / coding.widths, self.lags + 1)
        return replace(self, lagged=replace(lagged, values=values, retained_variance=retained))


def coded_nodes(rows: Rows) -> tuple[Rows, Coding]:
    """Discrete nodes get back their cells from before any step. The others are scaled so that nothing overflows."""
    linked, tables = rows.of_type(*LINKED), {}
    powers = -np.frexp(np.nan_to_num(np.fmax.reduce(np.abs(rows.values))))[1] * ~linked
    values, margins = np.where(linked, rows.original, np.ldexp(rows.values, powers)), None
    if rows.coarse_readings:
        margins = rows.measured_margins()
        margins = margins._replace(sd=np.ldexp(margins.sd, powers))
    for node in np.flatnonzero(rows.of_type("categorical")).tolist():
        # Numbered by their first appearance, levels that are equally common get the same contrasts under any names.
        present = ~np.isnan(values[:, node])
        _, firsts, positions = np.unique(values[present, node], return_index=True, return_inverse=True)
        values[present, node] = firsts.argsort().argsort()[positions]
        if len(firsts) > 1:
            tables[node] = orthogonal_contrasts(values[:, node], len(firsts), rows.weights)
    nodes = Rows(values, rows.variables, isolated=rows.isolated, margins=margins, weights=rows.weights)
    return nodes, Coding(values.shape[1], tables)


@dataclass(frozen=True)
class CodedRows(Rows):
    """Nodes whose columns were coded first and then adjusted. A categorical node's value is its first contrast."""

    coding: Coding = field(kw_only=True)
    contrasts: Floats = field(kw_only=True)

    @classmethod
    def of(cls, columns: Rows, coding: Coding) -> "CodedRows":
        firsts, idle = coding.starts[:-1], np.isin(np.arange(len(coding.owners)), list(columns.isolated))
        values, isolated = columns.columns(firsts), frozenset(np.flatnonzero(idle[firsts]).tolist())
        contrasts = columns.values[:, coding.is_contrast] * ~idle[coding.is_contrast]
        return cls(**vars(replace(columns, values=values, isolated=isolated)), coding=coding, contrasts=contrasts)

    def coded(self, nodes: list[int]) -> tuple[Coding, Floats]:
        coding = Coding(self.coding.size, {node: self.coding.contrasts[node] for node in nodes})
        contrasts = self.contrasts[:, np.isin(self.coding.owners[self.coding.is_contrast], nodes)]
        values = self.values.repeat(coding.widths, axis=1)
        values[:, coding.is_contrast] = contrasts if self.gaps else np.nan_to_num(contrasts)
        return coding, values

    def take(self, rows: Indices) -> Rows:
        return Rows.take(replace(self, contrasts=self.contrasts[rows]), rows)

    def resampled(self, rows: Indices, pool: Pool) -> Rows:
        """Resamples keep the adjustments. Fitted again, the fixed effects of whole subjects would be the same."""
        return self.take(rows)
