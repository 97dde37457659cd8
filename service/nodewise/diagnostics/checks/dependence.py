"""Rows that resemble the row before them, follow from it, or repeat an earlier one.

In a series, rows drift apart as the lag grows, which the variogram shows (Matheron 1963). Rows that are only sorted, by
a score or by a condition, are as far from their next neighbour as from their tenth.
"""

from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.diagnostics import critical
from nodewise.diagnostics.case import Verdict, worst_first
from nodewise.diagnostics.residuals import ResidualStatistics
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom, once, spread_over
from nodewise.estimation.data.succession import previous_rows
from nodewise.findings import Finding, Severity, counted, listed, quoted

_LEAST_POOLED = 0.1
_LEAST_IN_A_COLUMN = 0.2
_LEAST_REPEATED_SHARE = 0.01

_LAGS = 5
_MOST_COLUMNS = 64
_MOST_PAIRS = 1_000
_REACH = 3.0
_LEAST_PAIRS = 15
_LEAST_SHARE = 0.05
"""Of the columns. A few among thousands do not make the rows a series."""
_LEAST_GROWTH = 0.05
_LEAST_AUTOCORRELATION = 0.2
"""Less raises the variance of a correlation by under a tenth."""
_CLEAR_GROWTH = 0.2
_LEAST_FADING = 0.5


def dependence(fit: ResidualStatistics) -> Verdict:
    case, autocorrelation = fit.case, fit.columns.autocorrelation
    stats, pooled = fit.stats, _pooled(fit.stats)
    prints = np.sort(fit.profile.fingerprints)
    repeats = int(np.count_nonzero(prints[1:] == prints[:-1]))
    figures = {"dependence": {"autocorrelation": pooled, "repeated_rows": repeats}}
    # Where rows are resampled by subject or block, their likeness is allowed for.
    nodes, parts = autocorrelated(stats) if stats.rows.units is None else np.empty(0, np.int64), []
    severity: Severity = "warning"
    if len(nodes):
        names, keys = case.named(nodes), sorted_columns(stats)
        parts.append(
            f"Each row is correlated with the next in {listed(names)}: by {autocorrelation[nodes[0]]:.2f} in "
            f"{quoted(names[0])}, and {pooled:.2f} on average over all columns."
        )
        if len(keys) and not _beyond_key(stats, keys[0], nodes):
            severity = "info"
            parts.append(f"The rows are sorted by {quoted(case.names[keys[0]])}, which explains it and does no harm.")
        else:
            parts.append(
                "Such rows hold less information than their number suggests, so false edges get in. If a column says "
                "whose row it is, or when it was taken, name it in subject or time; for batches, in covariates."
            )
    if repeats >= _LEAST_REPEATED_SHARE * len(prints) and repeats > 2 + 10 * _repeats_by_chance(fit):
        severity = "warning"
        parts.append(_about_repeats(fit, repeats))
    if not parts:
        return Verdict(figures)
    finding = Finding(code="dependent_rows", severity=severity, message=" ".join(parts), nodes=case.named(nodes))
    return Verdict(figures, finding)


def sorted_columns(stats: ColumnStatistics, least_values: int = 3) -> Indices:
    """Find the columns by which the rows are sorted. Two values in order are two groups."""
    columns = stats.columns
    suspects = np.flatnonzero(np.abs(columns.drift) > 0.5)[:50]
    steps = np.diff(columns.standard[suspects]) * np.sign(columns.drift[suspects])[:, None]
    return suspects[~(steps < 0).any(axis=1) & (np.count_nonzero(steps > 0, axis=1) >= least_values - 1)]


@once
def autocorrelated(stats: ColumnStatistics) -> Indices:
    columns, n = stats.columns, len(stats.examined)
    distances = np.abs(columns.autocorrelation + (columns.sd > 0) / n)  # centring leaves -1 / n
    limit = critical.limits(critical.correlation, columns.counts, 4 * stats.count)
    flagged = distances > np.maximum(limit, _LEAST_IN_A_COLUMN)
    if abs(_pooled(stats) + 1 / n) > _LEAST_POOLED and _pooled_is_real(stats):
        flagged |= distances > _LEAST_POOLED
    return worst_first(flagged, distances)


def _beyond_key(stats: ColumnStatistics, key: int, nodes: Indices) -> bool:
    """Tell whether rows still resemble the next once the column that they are sorted by is regressed out."""
    tamed = stats.columns.tamed
    others = tamed[nodes[nodes != key][:50]]
    left = others - np.outer(others @ tamed[key], tamed[key])
    return bool(np.vdot(left[:, 1:], left[:, :-1]) > _LEAST_IN_A_COLUMN * np.vdot(left, left))


def _pooled(stats: ColumnStatistics) -> float:
    return float(stats.columns.autocorrelation.sum()) / max(int(np.count_nonzero(stats.columns.sd)), 1)


def _pooled_is_real(stats: ColumnStatistics) -> bool:
    """The products of successive rows give their own standard error, however the columns are correlated."""
    tamed, n = stats.columns.tamed, len(stats.examined)
    products = np.einsum("ji,ji->i", tamed[:, 1:], tamed[:, :-1])
    products += np.count_nonzero(stats.columns.sd) / (n * (n - 1))
    return bool(abs(products.sum()) > critical.deviate(4) * np.sqrt(products @ products))


def _repeats_by_chance(fit: ResidualStatistics) -> float:
    """Coarse scales repeat on their own: all pairs of rows, times the chance of a tie in every column."""
    sample, unexplained = fit.sample, fit.case.network.refit.unexplained
    given, n, chance_of_tie = (sample.rows.source or sample.rows).values, len(sample.values), 1.0
    for node in np.flatnonzero(sample.usable)[:100]:
        shares = np.unique(given[fit.examined, node], return_counts=True)[1] / len(fit.examined)
        # A column that its neighbours predict ties more readily once they do.
        chance_of_tie *= min(shares @ shares / np.sqrt(max(unexplained[node], 0.01)), 1.0)
    return n * (n - 1) / 2 * chance_of_tie


def _about_repeats(fit: ResidualStatistics, repeats: int) -> str:
    case, prints = fit.case, fit.profile.fingerprints
    _, firsts, kinds = np.unique(prints, return_index=True, return_inverse=True)
    row = int((firsts[kinds] != np.arange(len(prints))).argmax())
    copy, source = (quoted(case.row_name(case.table_row(place))) for place in (row, int(firsts[kinds[row]])))
    return (
        f"{counted(repeats, 'row')} repeat an earlier one exactly, more than chance explains: {copy} equals {source}, "
        "for one. Copies count as new evidence, so remove them unless they are separate observations."
    )


class Variogram(NamedTuple):
    nodes: Indices
    halves: Floats
    """Half the mean squared difference of standardised values, with one row for each of the lags 1, 2, 4, 8 and 16."""
    pairs: Floats
    """The number of pairs of rows behind each."""


@once
def variogram(stats: ColumnStatistics) -> Variogram | None:
    rows = stats.rows
    placed = rows.with_role("subject", "day", "time")
    nodes = stats.linear.nonzero()[0] if placed else np.sort(autocorrelated(stats))
    if len(nodes) < max(2, _LEAST_SHARE * stats.count) or len(nodes := np.setdiff1d(nodes, sorted_columns(stats))) < 2:
        return None
    if not placed and _look_arranged(stats):
        return None
    earlier, pilots = np.append(previous_rows(rows), -1), stats.pilots(nodes, _MOST_COLUMNS)
    later = spread_over(np.flatnonzero(earlier >= 0), _MOST_PAIRS)
    values, halves, pairs = stats.standardised(pilots, _REACH, later), [], []
    for _ in range(_LAGS):
        if np.count_nonzero(paired := earlier[later] >= 0) < _LEAST_PAIRS:
            break
        squares = (values[paired] - stats.standardised(pilots, _REACH, earlier[later[paired]])) ** 2
        counts = np.count_nonzero(squares >= 0, axis=0) if stats.has_gaps else len(squares)
        halves.append(np.fmax(squares, 0.0).sum(axis=0) / np.maximum(2 * counts, 1) + 1e-12)
        pairs.append(len(squares))
        earlier = earlier[earlier]
    return Variogram(nodes, np.array(halves), np.array(pairs, np.float64)) if len(halves) > 1 else None


def _look_arranged(stats: ColumnStatistics) -> bool:
    """Rows that were sorted by several keys hold a category for long runs, while most columns change freely."""
    autocorrelation = stats.columns.autocorrelation
    return bool(
        np.median(autocorrelation[stats.linear]) < 0.5 and stats.coarse(np.flatnonzero(autocorrelation > 0.8)).any()
    )


@once
def series(stats: ColumnStatistics) -> Symptom[None] | None:
    if (found := variogram(stats)) is None:
        return None
    growth = 1 - found.halves[0] / (found.pairs[1:] @ found.halves[1:] / found.pairs[1:].sum())
    typical, by_chance = abs(float(np.median(growth))), 3 / np.sqrt(found.pairs[1] * min(len(growth), 4))
    if typical < max(_LEAST_GROWTH, by_chance):
        return None
    if abs(np.median(1 - found.halves[0])) < _LEAST_AUTOCORRELATION:
        return None
    # Sorted rows resemble each other at every lag, so a little growth explains next to none of their likeness.
    fading = np.median((found.halves[1:].max(axis=0) - found.halves[0]) / np.maximum(1 - found.halves[0], 1e-9))
    if not stats.rows.with_role("subject", "day", "time") and typical < _CLEAR_GROWTH and fading < _LEAST_FADING:
        return None
    seen = (
        f"Each row follows from the one before in {listed(stats.named(found.nodes))}, with an autocorrelation near "
        f"{np.median(1 - found.halves[0]):.2f}. Columns that wander get edges by chance. The analysis temporal shows "
        "what predicts what."
    )
    return Symptom("dependent_rows", typical * len(found.nodes), found.nodes, seen, None)
