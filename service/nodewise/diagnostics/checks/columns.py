"""Each column as it was given, those that were set aside, and scales that the penalty treats unequally."""

from collections.abc import Sequence

import numpy as np

from nodewise.diagnostics.case import Verdict
from nodewise.diagnostics.profile import profile
from nodewise.diagnostics.residuals import ResidualStatistics
from nodewise.estimation.data.sample import Sample
from nodewise.findings import Finding, listed, quoted
from nodewise.schemas.diagnostics import Feature

_LEAST_SCALE_RATIO = 5


def column_findings(sample: Sample, names: Sequence[str]) -> list[Finding]:
    findings = (check(sample, names) for check in (_constant, _collinear, _unequal_scales))
    return [finding for finding in findings if finding is not None]


def _constant(sample: Sample, names: Sequence[str]) -> Finding | None:
    isolated = () if sample.prepared is None else sample.prepared.isolated
    constant = [names[column] for column in np.flatnonzero(sample.moments.sd == 0).tolist() if column not in isolated]
    if not constant:
        return None
    message = (
        f"No variation in {listed(constant)} among the rows used, so no edges either. Check the data, or leave "
        "such columns out with exclude."
    )
    return Finding(code="constant_column", severity="warning", message=message, nodes=constant)


def _collinear(sample: Sample, names: Sequence[str]) -> Finding | None:
    if not sample.collinear:
        return None
    redundant = sorted(sample.collinear.items())
    cases = "; ".join(
        f"{quoted(names[column])} follows exactly from {listed([names[source] for source in sources])}"
        for column, sources in redundant[:3]
    )
    more = f"; and {len(redundant) - 3:,} more likewise" if len(redundant) > 3 else ""
    message = (
        f"{cases}{more}. Such a column would distort the others' edges, so it is left as an isolated node. To keep it "
        "instead, leave out one of its sources with exclude."
    )
    nodes = [names[column] for column, _ in redundant]
    return Finding(code="collinear_columns", severity="warning", message=message, nodes=nodes)


def _unequal_scales(sample: Sample, names: Sequence[str]) -> Finding | None:
    if sample.design.standardize or not sample.usable.any():
        return None
    usable, sd = np.flatnonzero(sample.usable), sample.moments.sd
    order = usable[np.argsort(sd[usable], kind="stable")]
    small = [names[column] for column in order[sd[order] * _LEAST_SCALE_RATIO < sd[order[-1]]]]
    if not small:
        return None
    message = (
        f"The standard deviations run from {sd[order[0]]:.3g} in {quoted(small[0])} to {sd[order[-1]]:.3g} in "
        f"{quoted(names[order[-1]])}. With standardize=false the penalty bears hardest on {listed(small)}, so the "
        "graph depends on the units. Use standardize=true unless the columns share a unit and their sizes matter."
    )
    return Finding(code="unequal_scales", severity="warning", message=message, nodes=small)


def features(fit: ResidualStatistics) -> Verdict:
    case = fit.case
    as_fitted = fit.stats.rows.values is case.original
    given = fit.profile if as_fitted else profile(case.original, case.pool.silent())
    absent = (len(case.original) - given.count).astype(np.int64)
    figures = (column.tolist() for column in (given.mean, given.sd, given.low, given.high, absent, given.skew))
    entries: list[Feature] = [
        {"name": name, "mean": mean, "sd": sd, "min": low, "max": high, "missing": missing, "skew": skew}
        if low <= high
        else {"name": name, "mean": None, "sd": None, "min": None, "max": None, "missing": missing, "skew": None}
        for name, mean, sd, low, high, missing, skew in zip(case.names, *figures, strict=True)
    ]
    return Verdict({"rows_examined": len(fit.examined), "features": entries})
