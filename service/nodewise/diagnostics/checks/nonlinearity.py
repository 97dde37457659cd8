"""Residuals that go with the square of their fitted value or of any other column, neighbour or not."""

import numpy as np

from nodewise.arrays import Mask
from nodewise.diagnostics import critical
from nodewise.diagnostics.case import Verdict, worst_first
from nodewise.diagnostics.residuals import ResidualStatistics, transform_advice
from nodewise.findings import Finding, counted, quoted
from nodewise.schemas.diagnostics import Curve

_LEAST_CORRELATION = 0.15  # about that of a weak edge
_MOST_LISTED = 100


def nonlinearity(fit: ResidualStatistics) -> Verdict:
    relations, names = fit.relations, fit.case.names
    with_column, _ = square_links(fit)
    limit = critical.limits(critical.correlation, fit.residuals.counts, 8 * fit.stats.count)
    with_fitted = np.abs(relations.curvature) > np.maximum(limit, _LEAST_CORRELATION)
    strength = np.where(with_column, relations.with_square, relations.curvature)
    nodes = worst_first(with_column | with_fitted, np.abs(strength))
    curves: list[Curve] = [
        {
            "node": names[node],
            "squared": names[relations.squared[node]] if with_column[node] else None,
            "correlation": float(strength[node]),
        }
        for node in nodes[:_MOST_LISTED].tolist()
    ]
    figures = {"nonlinearity": {"count": len(nodes), "curves": curves}}
    if not curves:
        return Verdict(figures)
    ends = np.column_stack([nodes, np.where(with_column[nodes], relations.squared[nodes], nodes)])
    concerned = [names[node] for node in dict.fromkeys(ends.ravel().tolist())]
    cases = "; ".join(
        f"{quoted(curve['node'])} goes with the square of "
        f"{'its fitted value' if curve['squared'] is None else quoted(curve['squared'])} "
        f"(correlation {curve['correlation']:.2f})"
        for curve in curves[:3]
    )
    advice = transform_advice(fit, ends.ravel())
    message = (
        f"The linear fit misses a curve for {counted(len(nodes), 'column')}: {cases}. The graph shows straight-line "
        "relations only, so these columns can depend on each other without an edge. Plot them. "
        + (f"For a curve that only rises or only falls, try {advice}; for" if advice else "For")
        + " a U shape, add the squared column to the data."
    )
    return Verdict(figures, Finding(code="nonlinearity", severity="warning", message=message, nodes=concerned))


def square_links(fit: ResidualStatistics) -> tuple[Mask, Mask]:
    """The nodes that go with another column's square: as a curve, and by setting that column's variance.

    y = x^2 + e and x = e exp(y) both tie y to x^2. The noise ends up in y in the first and in x in the second,
    so the column with the longer tails tells them apart.
    """
    relations, kurtosis = fit.relations, fit.columns.kurtosis
    limit = critical.limits(critical.correlation, fit.residuals.counts, 2.5 * fit.stats.count**2)
    linked = np.abs(relations.with_square) > np.maximum(limit, _LEAST_CORRELATION)
    if not linked.any():
        return linked, linked
    by_variance = kurtosis[relations.squared] > np.maximum(kurtosis, 0.0) + 1
    return linked & ~by_variance, linked & by_variance
