"""A fit's residuals: what their checks share, computed once, and the points of a node's residual and Q-Q plots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.diagnostics.case import Case
from nodewise.diagnostics.profile import Profile
from nodewise.diagnostics.relations import Relations, relations_of, residuals_of
from nodewise.diagnostics.shapes import Shapes, shapes_of
from nodewise.diagnostics.statistics import ColumnStatistics
from nodewise.estimation.data.moments import reciprocal
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.network import Network
from nodewise.estimation.sparse import Sparse, rows_where
from nodewise.schemas.diagnostics import ResidualPoints

_LEAST_RESIDUAL_SD = 0.01  # of the node's own; what is left below this is the rounding of an exact relation

_MOST_POINTS = 1_000
_KEPT_AT_EACH_END = 50


@dataclass(frozen=True)
class ResidualStatistics:
    case: Case
    stats: ColumnStatistics
    """Of the rows as fitted, in which a column that was set aside is all zeros."""
    residuals: Shapes
    """All zeros for a node whose regression is not Gaussian."""
    relations: Relations

    @property
    def sample(self) -> Sample:
        return self.case.network.sample

    @property
    def columns(self) -> Shapes:
        return self.stats.columns

    @property
    def profile(self) -> Profile:
        return self.stats.profile

    @property
    def examined(self) -> Indices:
        return self.stats.examined

    def judged(self, flagged: Mask) -> Mask:
        """Keep the flags of the columns whose shape matters. A rating scale's is known, and has had its step."""
        flagged = flagged & self.stats.measured
        if self.case.prepared and flagged.any():
            flagged[flagged] = ~self.stats.coarse(flagged.nonzero()[0])
        return flagged


def gather(case: Case, stats: ColumnStatistics) -> ResidualStatistics:
    network, pool, stats = case.network, case.pool, stats.downweighted
    sample, quiet, coefficients = network.sample, pool.silent(), _fitted_coefficients(network)
    left_out = stats.linear & ~(
        sample.design.regressed(sample.usable) | (sample.design.targets is None and sample.usable)
    )
    left_out[coefficients.indices] = False
    if left_out.any():
        stats = stats.of(replace(stats.rows, isolated=stats.rows.isolated.union(left_out.nonzero()[0].tolist())))
    # The checks standardise the columns by the rows examined, and the model by all.
    columns = stats.columns
    spread = columns.sd * stats.moments.sd * reciprocal(sample.moments.sd)
    slopes = coefficients.with_values(
        coefficients.values * spread[coefficients.indices] * reciprocal(spread)[coefficients.rows]
    )
    # The allocator keeps one large block for the next fit, where it would hand three smaller ones back to the system.
    room = np.empty((3, *columns.standard.shape), np.float32)
    residuals_of(columns.standard, slopes, quiet, room[0])[~stats.measured] = 0.0
    if (likelihoods := network.likelihoods(quiet)) is not None:
        # One slope cannot stand for a categorical neighbour's levels.
        for node in np.unique(coefficients.rows[sample.categorical[coefficients.indices]]).tolist():
            left = likelihoods.residuals_of(node)[0, stats.examined] * stats.measured[node]
            room[0, node] = np.where(np.isnan(room[0, node]), np.nan, left)
    residuals = shapes_of(room[0], _LEAST_RESIDUAL_SD, quiet, room[1])
    relations = relations_of(columns, residuals, coefficients, network.refit.refitted, pool.part(0.3, 0.9), room[2])
    return ResidualStatistics(case, stats, residuals, relations)


def _fitted_coefficients(network: Network) -> Sparse:
    """Return the refit of each node, or its lasso fit where it has none."""
    refit, lasso, refitted = network.refit.coefficients, network.lasso.coefficients, network.refit.refitted
    return refit if refitted.all() else rows_where(refitted, refit, lasso)


def transform_advice(fit: ResidualStatistics, nodes: Indices) -> str | None:
    """Point to the step that tests whether ranks help, since imposing them can harm. None if it has had its turn."""
    case = fit.case
    if (
        case.transform not in (("none",) if case.prepared else ("none", "auto"))
        or not fit.stats.ordered[nodes].any()
        or all(_has_two_values(fit, node) for node in nodes)
    ):
        return None
    needed = ["prepare=auto"] * (not case.prepared) + ["transform=auto"] * (case.transform != "auto")
    return " with ".join(needed)


def _has_two_values(fit: ResidualStatistics, node: int) -> bool:
    values, ends = fit.sample.values[fit.examined, node], fit.profile
    return not np.any((values > ends.low[node]) & (values < ends.high[node]))


def residual_points(case: Case, nodes: Sequence[int]) -> dict[str, ResidualPoints]:
    sample, coefficients = case.network.sample, _fitted_coefficients(case.network)
    likelihoods = case.network.likelihoods(case.pool.silent())
    factors, points = reciprocal(sample.moments.sd), {}

    def standard(column: int) -> Floats:
        return (sample.values[:, column] - sample.moments.mean[column]) * factors[column]

    for node in dict.fromkeys(nodes):
        case.pool.check()
        if likelihoods is not None:
            points[case.names[node]] = _thinned(*likelihoods.plotted(node))
            continue
        fitted = np.zeros(len(sample.values))
        for entry in range(coefficients.indptr[node], coefficients.indptr[node + 1]):
            fitted += coefficients.values[entry] * standard(coefficients.indices[entry])
        residuals = standard(node) - fitted
        present, scale = ~np.isnan(residuals), sample.scales[node]
        points[case.names[node]] = _thinned(fitted[present] * scale, residuals[present] * scale)
    return points


def _thinned(fitted: Floats, residuals: Floats) -> ResidualPoints:
    from scipy.special import ndtri

    n, order = len(residuals), np.argsort(residuals)
    ranks, rows = _spaced(n, _MOST_POINTS), np.arange(n)
    if n > _MOST_POINTS:
        ends = _spaced(n, 2 * _KEPT_AT_EACH_END)
        rows = np.union1d(order[_spaced(n, _MOST_POINTS - len(ends))], np.argsort(fitted)[ends])
    return {
        "fitted": fitted[rows].tolist(),
        "residuals": residuals[rows].tolist(),
        "normal_quantiles": ndtri((ranks + 0.5) / n).tolist(),
        "sorted_residuals": residuals[order[ranks]].tolist(),
    }


def _spaced(n: int, count: int) -> Indices:
    """`count` of n ranks: all those at each end, and the others evenly between."""
    if n <= count:
        return np.arange(n)
    end = _KEPT_AT_EACH_END
    between = np.linspace(end, n - end, count - 2 * end, endpoint=False).astype(np.int64)
    return np.concatenate([np.arange(end), between, np.arange(n - end, n)])
