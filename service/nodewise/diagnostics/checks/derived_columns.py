"""Columns that are a sum, mean or difference of others, to within their rounding.

The inverse of the correlation matrix points to the columns that others explain best. Each is then regressed on its
few sources in float64, and is derived only if what is left is no more than rounding to its last digit leaves.
"""

from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom, once
from nodewise.findings import listed, quoted

_MOST_COLUMNS = 300
_SPARE_ROWS = 8
_MOST_UNEXPLAINED = 0.3
_NEGLIGIBLE = 1e-4
"""A share of variance so small that any weights show a formula."""
_RIDGE = 1e-6
_MOST_MISSES = 3


class _Relation(NamedTuple):
    members: Indices
    weights: Floats
    """In the data's units, their weighted sum is constant."""


@once
def derived_columns(stats: ColumnStatistics) -> Symptom[dict[int, Indices]] | None:
    """The detail has each derived column's sources."""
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
    # A total stands at an end of the table, or is named as one.
    named = [node for node in nodes.tolist() if stats.names[node].lower().endswith(("total", "sum", "mean", "score"))]
    suspects = np.unique([nodes[0], nodes[-1], *named[:6]])
    links = np.abs(stats.columns.tamed[suspects] @ stats.columns.tamed.T).max(axis=0)
    return np.sort(np.argsort(-links)[: max(min(room // 2, 100), 0)])


def _relations(stats: ColumnStatistics, nodes: Indices, precision: Floats, n: int, exact: bool) -> dict[int, Indices]:
    """Map each derived column to its sources. `exact` is false if gaps were filled, which blurs every relation."""
    if precision.diagonal().max() * _MOST_UNEXPLAINED < 1:
        return {}
    sd, units = stats.moments.sd[nodes], _last_digits(stats.values[:100, nodes])
    rounding = np.where(units < 1, len(nodes), 2) * (units / sd) ** 2 / 12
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
        relation = _verified(stats, nodes[at], nodes[clear], units[at], units[clear])
        derived = None if relation is None else _derived(relation, stats)
        if relation is None or derived is None:
            misses[at] = True
            continue
        found[derived] = relation.members[relation.members != derived]
        gone = precision[int(nodes.searchsorted(derived))]
        precision = precision - np.outer(gone, gone / gone[nodes.searchsorted(derived)])
    return found


def _last_digits(rows: Floats) -> Floats:
    """Return the unit to which each column was rounded, or 0."""
    units = np.zeros(rows.shape[1])
    for decimals in range(6, -1, -1):
        scaled = rows * 10.0**decimals
        if not (whole := ~(np.abs(scaled - np.rint(scaled)) > 1e-4).any(axis=0)).any():
            break
        units[whole] = 10.0**-decimals
    return units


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
    left = np.sum((cells[:, 0] - cells[:, 1:] @ slopes) ** 2) / (len(cells) - len(sources) - 1)
    used, weights = (
        np.abs(slopes) > max(np.abs(slopes).max() / 20 * (left > _NEGLIGIBLE), 1e-3),
        slopes * sd[0] / sd[1:],
    )
    # Whole numbers are taken as exact, and the other sources as rounded after the formula was applied.
    rounding = ((unit / sd[0]) ** 2 + np.sum((slopes * source_units * (source_units < 1) / sd[1:]) ** 2)) / 12
    sizes = np.abs(weights[used])
    if len(sizes) < 2 or left > 1.5 * rounding + 1e-12:
        return None
    if left > _NEGLIGIBLE and (np.abs(sizes / np.median(sizes) - 1).max() > 0.5 or sizes.sum() < 0.9):
        return None
    return _Relation(np.append(node, sources[used]), np.append(-1.0, weights[used]))


def _derived(relation: _Relation, stats: ColumnStatistics) -> int | None:
    """Tell which member was made from the others: none if they only add up to a constant, as shares do."""
    members, weights = relation
    negative = weights < 0
    if negative.all():
        return None
    lone = members[negative if negative.sum() == 1 else ~negative]
    if len(lone) > 1:
        return int(members[0])
    # a = b + c is also c = a - b. A total does not stand between its parts, and they do not oppose each other.
    parts = members[members != lone[0]]
    opposed = len(parts) == 2 and stats.columns.tamed[parts[0]] @ stats.columns.tamed[parts[1]] < -0.15
    between = len(parts) == 2 and parts.min() < lone[0]
    return int(parts.max() if (opposed or between) and parts.max() > lone[0] else lone[0])
