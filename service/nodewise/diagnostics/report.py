"""Runs the checks and gathers what they find."""

from collections.abc import Sequence

from nodewise.diagnostics.convergence import convergence, convergence_findings, grid_edge_findings
from nodewise.diagnostics.subject import Subject
from nodewise.estimation.network import Network
from nodewise.findings import Finding, warnings_first
from nodewise.schemas.diagnostics import Diagnostics


def fit_findings(network: Network, names: Sequence[str]) -> list[Finding]:
    """What any analysis that estimates a network should pass on. It costs next to nothing."""
    return [
        *convergence_findings(network.lasso.violations, names),
        *grid_edge_findings(network.choice.at_grid_edge, names),
    ]


def diagnose(
    subject: Subject, about_data: Sequence[Finding], *, full: bool, plotted: Sequence[int] = ()
) -> Diagnostics:
    findings = [*about_data, *fit_findings(subject.network, subject.names)]
    return {"findings": warnings_first(findings), "convergence": convergence(subject.network.lasso.violations)}
