"""Columns that are parts of a whole: reads at unequal depth, shares, centred log-ratios, or rankings.

The cells say which kind of table it could be. It has a symptom only if the rows' totals are (nearly) fixed, or if they
vary with depth. Among few columns that could be the work of the graph, so there it takes more: pairs must rise and fall
together by more than any third column explains.
"""

from dataclasses import replace

import numpy as np

from nodewise.arrays import Floats, Mask
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom, once
from nodewise.diagnostics.wholes import MANY_TAXA, Composition, commonest, composition_of, detected

_ROWS = 500
_NEARLY_FIXED = 0.5
"""The totals' variance, over that of unrelated columns' totals, under which closure shows by itself."""
_STANDARD_ERRORS = 2.5
_LEAST_DEPTH_VARIANCE = 0.05
"""On the log scale. Real taxa vary so much more that a steadier depth joins none, so a common factor this small is
more likely to be the graph's own."""


def compositions(stats: ColumnStatistics) -> Symptom[Composition] | None:
    symptom = _symptom(stats)
    return None if symptom is None or symptom.detail.kind == "rankings" else symptom


def rankings(stats: ColumnStatistics) -> Symptom[Composition] | None:
    symptom = _symptom(stats)
    return symptom if symptom is not None and symptom.detail.kind == "rankings" else None


@once
def _symptom(stats: ColumnStatistics) -> Symptom[Composition] | None:
    rows = stats.rows
    numeric, every = candidates(stats), max(len(rows) // _ROWS, 1)
    given = rows.values[::every]
    found = composition_of(given, numeric)
    if found is None and rows.source is not None and rows.source.values is not rows.values:
        found = composition_of(given := rows.source.values[:: max(len(rows.source) // _ROWS, 1)], numeric)
    if found is None:
        return None
    recentred = rows.level_loadings is not None
    if found.closure < _NEARLY_FIXED and not recentred:
        return Symptom("compositional", 1.0, found.nodes, _in_words(found, given), found)
    if found.kind not in ("reads", "shares"):
        return None
    cells = given[:, found.nodes]
    present = detected(cells).mean(axis=0)
    compared = commonest(cells, present)
    logs = rows.values[::every][:, found.nodes[compared]] if recentred else _rough_logs(cells[:, compared])
    covariance, together = _shared(logs)
    if found.kind == "reads" and not recentred:
        many = np.count_nonzero(present > 0.1) >= MANY_TAXA
        together = 1.0 if many else together * (covariance >= _LEAST_DEPTH_VARIANCE)
    if together < _STANDARD_ERRORS / np.sqrt(len(logs) * len(compared)):
        return None
    # A column that varies less than depth does is no count of reads: it may be an age.
    full = np.flatnonzero(present > 0.9)
    steady = full[np.nanvar(_rough_logs(cells[:, full]), axis=0) < covariance / 4]
    found = replace(found, nodes=np.delete(found.nodes, steady))
    low, high = np.quantile(np.nansum(cells, axis=1), [0, 1])
    what = "reads at unequal depth" if found.kind == "reads" else "shares of a whole"
    seen = (
        f"The columns look like {what}, with totals from {low:,.6g} to {high:,.6g} a row. What they all share with the "
        "total would join columns that have nothing else in common."
    )
    return Symptom("compositional", together, found.nodes, seen, found)


def candidates(stats: ColumnStatistics) -> Mask:
    """Return the columns that could be parts."""
    return stats.rows.of_type("continuous", "ordinal") & (stats.profile.high > stats.profile.low)


def _rough_logs(values: Floats) -> Floats:
    return np.log(values + np.min(values, where=values > 0, initial=1.0) / 2)


def _shared(logs: Floats) -> tuple[float, float]:
    """Return the covariance that most columns share, and the median correlation beyond what a third column explains.

    Depth adds to every pair, so the first is the median covariance with the others that four columns in five reach.
    """
    centred = np.nan_to_num(logs - np.nanmean(logs, axis=0))
    covariance, pairs = centred.T @ centred / len(logs), np.triu_indices(logs.shape[1], 1)
    sd = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
    correlation = covariance / sd / sd[:, None]
    np.fill_diagonal(correlation, 0.0)
    through = np.max(correlation[:, :, None] * correlation, axis=1)
    beyond = (correlation - through) / np.maximum(1 - through, 1e-9)
    np.fill_diagonal(covariance, np.nan)
    return float(np.quantile(np.nanmedian(covariance, axis=1), 0.2)), float(np.median(beyond[pairs]))


def _in_words(found: Composition, values: Floats) -> str:
    total = float(np.median(np.nansum(values[:, found.nodes], axis=1)))
    what = {
        "reads": "The columns look like reads, with about the same depth in every row",
        "shares": f"Each row adds up to about {total:,.{0 if total > 2 else 2}f}, as shares of a whole do",
        "log_ratios": "Each row adds up to 0, as centred log-ratios do",
        "rankings": "Each row ranks the columns",
    }[found.kind]
    return f"{what}, so one column can rise only if others fall. That would give negative edges between unrelated ones."
