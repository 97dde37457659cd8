"""Columns that are parts of a whole: reads at unequal depth, shares, centred log-ratios, or rankings.

The cells say which kind of table it could be. It has a symptom only if the rows' totals are (nearly) fixed, or if they
vary with depth. Among few columns that could be the work of the graph, so there it takes more: pairs must rise and fall
together by more than any third column explains.
"""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom, once

_ROWS = 500
_NEARLY_FIXED = 0.5
"""The totals' variance, over that of unrelated columns' totals, under which closure shows by itself."""
_STANDARD_ERRORS = 2.5
_LEAST_DEPTH_VARIANCE = 0.05
"""On the log scale. Real taxa vary so much more that a steadier depth joins none, so a common factor this small is
more likely to be the graph's own."""

Kind = Literal["reads", "shares", "log_ratios", "rankings"]

_MANY_TAXA = 30

_LEAST_PARTS = 4
_LEAST_TAXA = 6
_MOST_COMPARED = 60
_MOST_OTHERS = 6
_FIXED = 0.01
"""The closure under which totals count as fixed, to within rounding."""
_WHOLES = np.array([1.0, 100.0, 1e6])
_TOP_OF_SCALES = 100


@dataclass(frozen=True)
class Composition:
    kind: Kind
    nodes: Indices
    closure: float
    """The totals' variance, over what unrelated columns would give them."""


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
        many = np.count_nonzero(present > 0.1) >= _MANY_TAXA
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


def detected(parts: Floats) -> Mask:
    """Tell which cells had reads. Those that tie for their row's least value were zeros before a pseudocount."""
    if not (lowest := np.fmin.reduce(parts, axis=1, keepdims=True)).any():
        return parts > 0
    least = parts == lowest
    return ~(np.isnan(parts) | (least & ((parts == 0) | (np.count_nonzero(least, axis=1, keepdims=True) > 1))))


def composition_of(values: Floats, parts: Mask) -> Composition | None:
    """Tell which kind of composition these rows could be, and which of the possible `parts` belong to it."""
    if np.count_nonzero(parts) < _LEAST_PARTS:
        return None
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if max(np.fmax.reduce(high), -np.fmin.reduce(low)) > 1e100:
        return None
    cells = np.nan_to_num(values) if np.isnan(values.sum()) else values
    closed, closure = _closed_columns(cells)
    nodes, totals, p = np.flatnonzero(parts & closed), cells @ closed, np.count_nonzero(closed)
    fixed, total = closure < _FIXED and len(nodes) >= _LEAST_PARTS, float(totals.mean())
    if fixed and (low[nodes] < 0).any():
        # One column that is minus the sum of the others holds about half of all the variance, and is no log-ratio.
        variances = cells.var(axis=0)[nodes]
        derived = p > 2 * _LEAST_PARTS and variances.max() > 0.45 * variances.sum()
        return None if derived or total**2 > _FIXED * variances.sum() else Composition("log_ratios", nodes, closure)
    if fixed and high[nodes].max() <= p and np.isclose(np.median(totals), [math.comb(p + 1, 2), math.comb(p, 2)]).any():
        return Composition("rankings", nodes, closure)
    if np.count_nonzero(low < 0) > len(low) / 2:
        return None
    fractions = np.count_nonzero(cells != np.rint(cells), axis=0)
    whole = (low >= 0) & (2 * fractions <= np.count_nonzero(cells, axis=0))
    if (reads := _reads(cells, parts & whole, parts)) is not None:
        return reads
    # A table from which parts were filtered out falls short of its whole. Under 1, nothing else is likely.
    top = totals.max()
    short = 0.1 < top <= 1.001 or ((np.abs(top / _WHOLES - 0.98) < 0.03) & (np.median(totals) > 0.8 * _WHOLES)).any()
    dummies = not fractions[nodes].any() and (high[nodes] <= 1).all()
    if dummies or (low[nodes] < 0).any() or not (fixed or short):
        return None
    return Composition("shares", nodes, closure)


def _closed_columns(cells: Floats) -> tuple[Mask, float]:
    """Return the columns with a fixed total, which may stand beside a few others such as age, or else all columns."""
    centred, kept = cells - cells.mean(axis=0), np.ones(cells.shape[1], bool)
    variances, totals = np.maximum(np.einsum("ij,ij->j", centred, centred), 1e-300), centred.sum(axis=1)
    of_all = float(totals @ totals / variances.sum())
    for _ in range(min(_MOST_OTHERS, len(kept) // 4) + 1):
        # A few wide columns that cancel must not make parts of the narrow ones.
        if totals @ totals < _FIXED * np.sort(variances[kept])[: max(kept.sum() - 3, 2)].sum():
            return kept, float(totals @ totals / variances[kept].sum())
        explained = kept * (totals @ centred) ** 2 / variances
        if explained.max() < 0.25 * (totals @ totals):
            break
        kept[explained.argmax()], totals = False, totals - centred[:, explained.argmax()]
    return np.ones(len(kept), bool), max(of_all, _FIXED)


def _reads(cells: Floats, whole: Mask, parts: Mask) -> Composition | None:
    """Reads have no ceiling, pass the top of any scale unless they are many, and are skewed or far apart in size."""
    nodes = np.flatnonzero(whole)
    if len(nodes) < max(_LEAST_TAXA, 0.7 * np.count_nonzero(parts)):
        return None
    counts = cells[:, nodes]
    nodes = nodes[~(2 * counts == counts.sum(axis=1, keepdims=True)).all(axis=0)]  # a column of totals is no part
    counts = cells[:, nodes]
    common = counts[:, commonest(counts, detected(counts).mean(axis=0))]
    high, centred = cells.max(axis=0)[nodes], common - common.mean(axis=0)
    sparse = len(nodes) >= 2 * _MANY_TAXA and high.max() >= max(3 * np.median(high), _TOP_OF_SCALES / 5)
    capped = np.mean(common.max(axis=0) == common.max()) > 1 / 3
    if capped or not (sparse or np.count_nonzero(high > _TOP_OF_SCALES) >= 2):
        return None
    skewed = np.median(np.mean(centred**3, axis=0) / (np.mean(centred**2, axis=0) ** 1.5 + 1e-300)) > 0.5
    lowest, highest = np.quantile(cells.mean(axis=0)[nodes], [0.1, 0.9])
    if not (skewed or (len(nodes) >= 2 * _MANY_TAXA and highest > 5 * lowest)):
        return None
    return Composition("reads", nodes, _closure(cells[:, nodes]))


def _closure(cells: Floats) -> float:
    return float(cells.sum(axis=1).var() / max(cells.var(axis=0).sum(), 1e-300))


def commonest(cells: Floats, present: Floats) -> Indices:
    """Return the columns that are least often 0, the larger first."""
    order = np.lexsort((-np.nansum(cells, axis=0), -present))
    return order[: np.clip(np.count_nonzero(present > 0.5), _LEAST_TAXA, _MOST_COMPARED)]
