"""The temporal network: the engine on each row beside the rows before it."""

from dataclasses import dataclass, replace

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.selection.auto.mixture import probabilities
from nodewise.estimation.temporal.centring import autoregressions, predicted
from nodewise.estimation.temporal.designs import Knowledge, lagged_design
from nodewise.estimation.temporal.probable import Estimates, probable_graph
from nodewise.estimation.temporal.series import Mend, Series, model_for
from nodewise.runtime.pool import Pool

_ROWS_PER_SLOPE = 10
_DIFFERING = 1.15
"""The typical pair's design effect from which subjects are taken to have slopes of their own."""


@dataclass(frozen=True)
class Temporal:
    edges: Estimates
    """Between columns, with every loop, however improbable."""
    lags: Indices
    coefficients: Floats
    """Of each edge, in standard deviations of what the levels leave."""
    unexplained: Floats
    """Of each column."""
    residuals: Floats
    collinear: list[int]
    """The columns that follow exactly from others."""
    slopes_differ: bool


def temporal_network(series: Series, knowledge: Knowledge, mend: Mend, seed: int, pool: Pool) -> Temporal:
    q, first, owners = len(series.columns), series.lags * len(series.columns), series.columns.owners
    unbiased, kept, together = _unbiased(series)
    model = model_for(mend(unbiased), lagged_design(series.columns, series.lags, knowledge), pool)
    # Correcting a slope adds to its noise, by about the share of the variance that centring took.
    of_corrected = len(unbiased) / unbiased.effective_n / kept
    widening = of_corrected if together else np.ones(q)
    graph = probable_graph(model, series.units, seed, pool.part(0.3, 1.0), np.tile(widening, series.lags + 1))
    found, sample = graph.edges, graph.sample
    (lag, sources), targets = np.divmod(found.sources, q), found.targets - first
    fit, sd = graph.refit.coefficients, sample.moments.sd
    slopes = fit.with_values(fit.values * sd[fit.rows] / sd[fit.indices]).to_scipy()[first:]
    residuals = unbiased.values[:, first:] - (slopes @ unbiased.values.T).T
    coefficients = np.asarray(slopes[targets, found.sources]) if len(targets) else np.empty(0)
    spreads = sd.reshape(-1, q)[:-1].max(axis=0)
    coefficients *= spreads[sources] / np.where(spreads > 0, spreads, sd[first:])[targets]
    edges = _with_variances_restored(replace(found, sources=sources, targets=targets), kept[sources])
    edges = _with_loops_judged(edges, (of_corrected / np.sqrt(widening))[sources], owners, lag)
    collinear = sorted({column % q for column in sample.collinear})
    differ = series.units.are_subjects and graph.design_effect > _DIFFERING
    return Temporal(edges, lag + 1, coefficients, graph.refit.unexplained[first:], residuals, collinear, differ)


def _unbiased(series: Series) -> tuple[Rows, Floats, bool]:
    """Add to the responses what centring takes from their slopes, so that the engine's least squares are unbiased.

    Where the rows cannot carry a regression on all the lags, only the loops are corrected. They bear most of the bias.
    """
    lagged, q = series.lagged, len(series.columns)
    scales = np.sqrt(np.nansum(np.square(series.by_lag), axis=(0, 1))) + 1e-300
    centred = np.nan_to_num(series.by_lag / scales, copy=False)
    together = len(series.levels.starts) > 1 and series.carries(lagged.effective_n / _ROWS_PER_SLOPE)
    fits = autoregressions(centred, series.levels, series.timeline.ticks, together=together)
    values = lagged.values.copy()
    values[:, -q:] += predicted(fits.corrections, centred) * scales
    return replace(lagged, values=values), fits.kept, together


def _with_variances_restored(edges: Estimates, kept: Floats) -> Estimates:
    """Give each source back the variance that centring took from it."""
    odds = edges.weights / np.sqrt(np.maximum(1 - edges.weights**2, 1e-12) * kept)
    return replace(edges, weights=odds / np.sqrt(1 + odds**2))


def _with_loops_judged(edges: Estimates, widening: Floats, owners: Indices, lag: Indices) -> Estimates:
    """Loops are fitted whatever their size. The loops of each lag get their probabilities from one another."""
    own, left = owners[edges.sources] == owners[edges.targets], np.maximum(1 - edges.weights**2, 1e-12)
    # A loop's variance is (1 - r^2) / n, where that of another correlation is (1 - r^2)^2 / n.
    errors = edges.errors * np.where(own, widening / np.sqrt(left), 1.0)
    chances, z = edges.probabilities.copy(), edges.weights / left / errors
    for each in np.unique(lag[own]):
        among = own & (lag == each)
        chances[among] = probabilities(z[among], np.ones(among.sum()), int(among.sum()))
    return replace(edges, errors=errors, probabilities=chances)
