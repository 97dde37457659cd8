"""Whether each regression meets its optimality conditions, and each search for a penalty finished."""

from collections.abc import Sequence

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.models.base import TOLERANCE
from nodewise.findings import Finding, listed
from nodewise.schemas.diagnostics import Convergence


def convergence(violations: Floats) -> Convergence:
    largest = float(violations.max())
    return {"converged": largest <= TOLERANCE, "largest_violation": largest, "tolerance": TOLERANCE}


def convergence_findings(violations: Floats, names: Sequence[str]) -> list[Finding]:
    if violations.max() <= TOLERANCE:
        return []
    failed = [names[node] for node in np.argsort(-violations, kind="stable") if not violations[node] <= TOLERANCE]
    message = (
        f"The regressions of {listed(failed)} miss their optimality conditions by up to {violations.max():.2g}. "
        "Nearly collinear columns at a tiny penalty cause this: raise the penalty or remove such columns."
    )
    return [Finding(code="not_converged", severity="warning", message=message, nodes=failed)]


def grid_edge_findings(at_grid_edge: Indices, names: Sequence[str]) -> list[Finding]:
    if not len(at_grid_edge):
        return []
    nodes = [names[node] for node in at_grid_edge]
    message = (
        f"For {listed(nodes)}, the tuning rule's criterion was still improving where its grid had to end, so the "
        "penalty is the grid's last and not a true optimum. Compare with tuning=auto, or give a penalty."
    )
    return [
        Finding(
            code="grid_edge",
            severity="warning" if 2 * len(nodes) > len(names) else "info",
            message=message,
            nodes=nodes,
        )
    ]
