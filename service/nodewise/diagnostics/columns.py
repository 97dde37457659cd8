"""Columns that were set aside as isolated nodes."""

from collections.abc import Sequence

import numpy as np

from nodewise.estimation.sample import Sample
from nodewise.findings import Finding, listed, quoted


def column_findings(sample: Sample, names: Sequence[str]) -> list[Finding]:
    findings = []
    if constant := [names[column] for column in np.flatnonzero(sample.moments.sd == 0)]:
        message = f"No variation in {listed(constant)}, so no edges either. Check the data, or use exclude."
        findings.append(Finding(code="constant_column", severity="warning", message=message, nodes=constant))
    if redundant := sorted(sample.collinear.items()):
        cases = "; ".join(
            f"{quoted(names[column])} follows exactly from {listed([names[source] for source in sources])}"
            for column, sources in redundant[:3]
        )
        message = f"{cases}. Such a column would distort the others' edges, so it is left as an isolated node."
        findings.append(
            Finding(
                code="collinear_columns",
                severity="warning",
                message=message,
                nodes=[names[column] for column, _ in redundant],
            )
        )
    return findings
