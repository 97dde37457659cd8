"""Whether each regression meets its optimality conditions."""

from collections.abc import Sequence

import numpy as np

from nodewise.arrays import Floats
from nodewise.estimation.regressions import TOLERANCE
from nodewise.findings import Finding, listed


def convergence_findings(violations: Floats, names: Sequence[str]) -> list[Finding]:
    failed = [names[node] for node in np.flatnonzero(~(violations <= TOLERANCE))]
    if not failed:
        return []
    message = (
        f"The regressions of {listed(failed)} miss their optimality conditions by up to {violations.max():.2g}. "
        "Nearly collinear columns at a tiny penalty cause this: raise the penalty or remove such columns."
    )
    return [Finding(code="not_converged", severity="warning", message=message, nodes=failed)]
