"""Columns that are a sum, mean or difference of others, to within their rounding.

The inverse of the correlation matrix points to the columns that others explain best. Each is then regressed on its
few sources in float64, and is derived only if what is left is no more than rounding leaves.
Nothing here depends on the columns' order, units or signs.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom, once
from nodewise.findings import listed, quoted

_MOST_COLUMNS = 300
"""The largest correlation matrix that is inverted."""
_SPARE_ROWS = 8
"""The rows beyond its terms that a formula needs to be more than a coincidence."""
_MOST_UNEXPLAINED = 0.3
"""The share of a column's variance that the coarsest rounding leaves."""
_NEGLIGIBLE = 1e-4
"""A share of variance so small that any weights show a formula."""
_RIDGE = 1e-6
_MOST_MISSES = 3
"""The search ends once so many well-explained columns have turned out not to be derived."""
_SUSPECTS = 6
_MOST_WEIGHT_RATIO = 2.0
"""The items of a score have like weights. In standard units, each is within this factor of the median."""
_MOST_ERROR = 0.65
"""In steps of the rounded column. Rounding errs by half a step, and the estimated weights add a little."""
_OPPOSED = -0.15
"""The correlation under which two terms cancel, as they do in a difference."""


class _Relation(NamedTuple):
    members: Indices
    weights: Floats
    """Of the standardised members, whose weighted sum is 0."""
    correlation: Floats


@once
def derived_columns(stats: ColumnStatistics) -> Symptom[dict[int, Indices]] | None:
    """The detail has each derived column's sources. A score may have used a categorical column's positions too."""
    if stats.rows.of_type("categorical").any():
        stats = ColumnStatistics(replace(stats.rows, variables=()), stats.names, stats.pool, stats.complete)
    nodes = _searched(stats)
    if len(nodes) < 3:
        return None
    standard = stats.columns.standard if len(nodes) == len(stats.names) else stats.columns.standard[nodes]
    exact = True
    if stats.has_gaps:
        complete = ~np.isnan(standard).any(axis=0)
        exact = complete.sum() >= 1.5 * len(nodes) + _SPARE_ROWS
        standard = standard[:, complete] if exact else np.nan_to_num(standard)
        standard = standard - standard.mean(axis=1, keepdims=True)
    correlation = (standard @ standard.T).astype(np.float64) / standard.shape[1]
    correlation.ravel()[:: len(nodes) + 1] += _RIDGE * len(nodes) ** 0.5
    found = _relations(stats, nodes, np.linalg.inv(correlation), standard.shape[1], exact)
    if not found:
        return None
    cases = "; ".join(
        f"{quoted(stats.names[node])} follows from {listed(stats.named(sources))}"
        for node, sources in list(found.items())[:3]
    )
    more = f"; and {len(found) - 3:,} more likewise" if len(found) > 3 else ""
    seen = f"To within rounding, {cases}{more}. That would turn the sources' edges negative."
    return Symptom("collinear_columns", len(found), np.array(list(found)), seen, found)


def _searched(stats: ColumnStatistics) -> Indices:
    """All columns or, where they are too many, those that correlate most with the ones that stand out as totals."""
    nodes, room = stats.linear.nonzero()[0], min(_MOST_COLUMNS, len(stats.examined) - _SPARE_ROWS)
    if len(nodes) <= max(room, 2):
        return nodes
    # A total is named as one, or has the largest sum of squared correlations, which the rows' products give.
    named = [node for node in nodes.tolist() if stats.names[node].lower().endswith(("total", "sum", "mean", "score"))]
    part = stats.columns.tamed[:, :: -(-len(stats.examined) // _MOST_COLUMNS)]
    shared = np.einsum("ij,ij->i", part @ (part.T @ part), part)
    suspects = np.unique([*np.argsort(-shared)[:_SUSPECTS], *sorted(named, key=lambda at: -shared[at])[:_SUSPECTS]])
    links = np.abs(stats.columns.tamed[suspects] @ stats.columns.tamed.T).max(axis=0)
    return np.sort(np.argsort(-links)[: max(min(room // 2, 100), 0)])


def _relations(stats: ColumnStatistics, nodes: Indices, precision: Floats, n: int, exact: bool) -> dict[int, Indices]:
    """Map each derived column to its sources. `exact` is false if gaps were filled, which blurs every relation."""
    if precision.diagonal().max() * _MOST_UNEXPLAINED < 1:
        return {}
    sd, units = stats.moments.sd[nodes], _resolutions(stats.values[:, nodes])
    # Ratings are taken as exact, and other sources as rounded after the formula was applied.
    errors = np.where(stats.coarse(nodes), 0.0, units)
    rounding = np.where(errors > 0, len(nodes), 2) * (units / sd) ** 2 / 12
    most = np.minimum(rounding + _NEGLIGIBLE, _MOST_UNEXPLAINED) if exact else _MOST_UNEXPLAINED
    found, misses = dict[int, Indices](), np.zeros(len(nodes), bool)
    while misses.sum() < _MOST_MISSES:
        inflation = precision.diagonal() * (precision.diagonal() * most > 1) * ~misses
        if not inflation[at := int(inflation.argmax())]:
            break
        # The sources are the columns whose coefficients stand clear of their standard errors.
        slopes = precision[at] / precision[at, at]
        variances = np.maximum(precision.diagonal() - slopes * precision[at], 0) / precision[at, at]
        clear = np.abs(slopes) > np.maximum((3 if exact else 2) * np.sqrt(variances / (n - len(nodes))), 1e-3)
        clear[at] = False
        relation = _verified(stats, nodes[at], nodes[clear], units[at], errors[clear])
        if relation is None:
            misses[at] = True
            continue
        derived = _derived(relation)
        found[derived] = relation.members[relation.members != derived]
        gone = precision[int(nodes.searchsorted(derived))]
        precision = precision - np.outer(gone, gone / gone[nodes.searchsorted(derived)])
    return found


def _resolutions(rows: Floats) -> Floats:
    """Return the least step between each column's values, which is the unit to which it was rounded."""
    steps, sizes = np.diff(np.sort(rows, axis=0), axis=0), np.quantile(np.abs(np.nan_to_num(rows)), 0.9, axis=0)
    least = np.min(steps, axis=0, where=steps > 1e-12 * sizes, initial=np.inf)
    return np.where(np.isfinite(least), least, 0.0)


def _verified(
    stats: ColumnStatistics, node: int, sources: Indices, unit: float, source_units: Floats
) -> _Relation | None:
    cells = stats.values[:, [node, *sources]]
    cells = cells[~np.isnan(cells).any(axis=1)]
    if len(sources) < 2 or len(cells) < len(sources) + _SPARE_ROWS:
        return None
    # By the bulk's spread, or one wild row would make all else look like rounding.
    bulk = np.quantile(np.abs(cells - np.median(cells, axis=0)), 0.68, axis=0)
    sd = np.where(bulk > 0, bulk, stats.moments.sd[[node, *sources]])
    cells = (cells - cells.mean(axis=0)) / sd
    slopes = np.linalg.lstsq(cells[:, 1:], cells[:, 0])[0]
    residuals = cells[:, 0] - cells[:, 1:] @ slopes
    left = residuals @ residuals / (len(cells) - len(sources) - 1)
    used = np.abs(slopes) > max(np.abs(slopes).max() / 20 * (left > _NEGLIGIBLE), 1e-3)
    steps = np.append(unit, np.abs(slopes) * source_units) / sd
    if used.sum() < 2 or left > 1.5 * (steps @ steps) / 12 + 1e-12:
        return None
    spread = cells.std(axis=0)
    weights = np.append(-spread[0], (slopes * spread[1:])[used])
    # A coarse hub can be as well explained, but its partners differ in weight and its errors have no bound.
    unlike = np.abs(np.log(np.abs(weights[1:]) / np.median(np.abs(weights[1:])))).max() > np.log(_MOST_WEIGHT_RATIO)
    unbounded = np.quantile(np.abs(residuals), 0.99) > _MOST_ERROR * steps.sum()
    two_valued = np.ptp(cells[:, 0]) < 1.5 * steps[0]  # within half a step of any fair prediction
    if left > _NEGLIGIBLE and (unlike or unbounded or two_valued):
        return None
    return _Relation(np.append(node, sources[used]), weights, np.corrcoef(cells[:, np.append(True, used)].T))


def _derived(relation: _Relation) -> int:
    """A sum is the largest term. Where two parts cancel, it is a difference of two like terms: the odd one out."""
    members, weights, correlation = relation
    sizes = np.log(np.abs(weights))
    first, second = np.argsort(sizes)[:2]
    cancel = len(members) == 3 and np.sign(weights[first] * weights[second]) * correlation[first, second] < _OPPOSED
    return int(members[np.abs(sizes - np.median(sizes)).argmax() if cancel else sizes.argmax()])
