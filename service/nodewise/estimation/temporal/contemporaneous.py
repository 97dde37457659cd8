"""The contemporaneous network: the engine on what the temporal one leaves."""

from dataclasses import replace

import numpy as np

from nodewise.estimation.data.rows import Rows
from nodewise.estimation.temporal.designs import Knowledge, undirected_design
from nodewise.estimation.temporal.directed import Temporal
from nodewise.estimation.temporal.probable import Estimates, probable_graph
from nodewise.estimation.temporal.series import Mend, Series, model_for
from nodewise.runtime.pool import Pool


def contemporaneous_network(
    series: Series, temporal: Temporal, knowledge: Knowledge, mend: Mend, seed: int, pool: Pool
) -> Estimates:
    """A discrete node's residual is its indicator or count less the linear prediction of it."""
    q, lagged = len(series.columns), series.lagged
    isolated = frozenset(column - series.lags * q for column in lagged.isolated if column >= series.lags * q)
    rows = Rows(temporal.residuals, isolated=isolated.union(temporal.collinear), freedom_used=lagged.freedom_used)
    if temporal.slopes_differ and series.carries(np.median(series.levels.sizes) / 2):
        rows = _by_own_slopes(rows, series)
    else:
        rows = replace(rows, freedom_used=rows.freedom_used + len(temporal.lags) / q)
    model = model_for(mend(rows), undirected_design(series.columns, knowledge), pool)
    return probable_graph(model, series.units, seed, pool.part(0.3, 1.0)).edges


def _by_own_slopes(rows: Rows, series: Series) -> Rows:
    """Regress each subject's residuals on their own lags, or what is left would act as noise and make false edges."""
    earlier = np.nan_to_num(series.by_lag[:, :-1].reshape(len(rows), -1))
    earlier /= np.abs(earlier).max(axis=0) + 1e-300
    absent, used = np.isnan(rows.values), 0
    left = np.where(absent, 0.0, rows.values)
    for own, lags in zip(*(np.split(values, series.levels.starts[1:]) for values in (left, earlier)), strict=True):
        slopes, _, rank, _ = np.linalg.lstsq(lags, own, rcond=1e-8)
        own -= lags @ slopes
        used += int(rank)
    return replace(rows, values=np.where(absent, np.nan, left), freedom_used=rows.freedom_used + used)
