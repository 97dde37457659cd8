"""Runs the checks and gathers what they find."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from nodewise.diagnostics.case import Case, Verdict
from nodewise.diagnostics.checks.columns import features
from nodewise.diagnostics.checks.convergence import (
    convergence,
    convergence_findings,
    empty_graph_findings,
    grid_edge_findings,
)
from nodewise.diagnostics.checks.dependence import dependence
from nodewise.diagnostics.checks.heterogeneity import heterogeneity
from nodewise.diagnostics.checks.normality import normality
from nodewise.diagnostics.checks.outliers import outliers
from nodewise.diagnostics.checks.sample_size import sample_size
from nodewise.diagnostics.checks.sensitivity import rules, sensitivity
from nodewise.diagnostics.checks.specification import nonlinearity, uneven_variance
from nodewise.diagnostics.residuals import ResidualStatistics, gather, residual_points
from nodewise.diagnostics.statistics import ColumnStatistics
from nodewise.estimation.network import Network
from nodewise.findings import Finding
from nodewise.schemas.diagnostics import Diagnostics

CHECKS_OF_THE_GRAPH: tuple[Callable[[Case], Verdict], ...] = (sample_size, rules, sensitivity)
CHECKS_OF_ROWS: tuple[Callable[[ResidualStatistics], Verdict], ...] = (
    features,
    normality,
    outliers,
    heterogeneity,
    dependence,
    nonlinearity,
    uneven_variance,
)


def fit_findings(network: Network, names: Sequence[str]) -> list[Finding]:
    """What any analysis that estimates a network should pass on. It costs next to nothing."""
    return [
        *convergence_findings(network.lasso.violations, names),
        *empty_graph_findings(network, names),
        *grid_edge_findings(network.choice.at_grid_edge, names),
    ]


def checks_of_rows(case: Case, stats: ColumnStatistics) -> list[Verdict]:
    fit = gather(case, stats)
    return [check(fit) for check in CHECKS_OF_ROWS]


def diagnose(case: Case, stats: ColumnStatistics | None, *, full: bool, plotted: Sequence[int] = ()) -> Diagnostics:
    """A correlation matrix has no column statistics."""
    network = case.network
    verdicts = [check(case) for check in CHECKS_OF_THE_GRAPH] if full else []
    if full and stats is not None:
        verdicts += checks_of_rows(case, stats)
    report: dict[str, Any] = {
        "findings": [*fit_findings(network, case.names), *(each.finding for each in verdicts if each.finding)],
        "convergence": convergence(network.lasso.violations),
    }
    for verdict in verdicts:
        report |= verdict.figures
    if plotted:
        report["residual_points"] = residual_points(case, plotted)
    return cast(Diagnostics, report)
