"""What the checks of a fit's residuals share, computed once."""

from dataclasses import dataclass, replace

import numpy as np

from nodewise.arrays import Indices, Mask
from nodewise.diagnostics.case import Case
from nodewise.diagnostics.profile import Profile
from nodewise.diagnostics.relations import Relations, relations_of, residuals_of
from nodewise.diagnostics.shapes import Shapes, shapes_of
from nodewise.diagnostics.statistics import ColumnStatistics
from nodewise.estimation.data.moments import reciprocal
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.network import Network
from nodewise.estimation.sparse import Sparse, rows_where

_LEAST_RESIDUAL_SD = 0.01  # of the node's own; what is left below this is the rounding of an exact relation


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
    sample, quiet, coefficients = network.sample, pool.silent(), fitted_coefficients(network)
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


def fitted_coefficients(network: Network) -> Sparse:
    """Return the refit of each node, or its lasso fit where it has none."""
    refit, lasso, refitted = network.refit.coefficients, network.lasso.coefficients, network.refit.refitted
    return refit if refitted.all() else rows_where(refitted, refit, lasso)


def transform_advice(fit: ResidualStatistics, nodes: Indices) -> str | None:
    """None when no transform can help these columns."""
    case, ends = fit.case, fit.profile
    if (
        case.transform == "rank"
        or not fit.stats.ordered[nodes].any()
        or all(_has_two_values(fit, node) for node in nodes)
    ):
        return None
    if case.transform == "none" and ends.low.min() > 0 and ends.skew[nodes].mean() > 0.5:
        return "transform=log or transform=rank"
    return "transform=rank"


def _has_two_values(fit: ResidualStatistics, node: int) -> bool:
    values, ends = fit.sample.values[fit.examined, node], fit.profile
    return not np.any((values > ends.low[node]) & (values < ends.high[node]))
