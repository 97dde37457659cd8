"""Rows that resemble the row before them, or repeat an earlier one."""

import numpy as np

from nodewise.arrays import Indices
from nodewise.diagnostics import critical
from nodewise.diagnostics.case import Verdict, worst_first
from nodewise.diagnostics.residuals import ResidualStatistics
from nodewise.diagnostics.statistics import ColumnStatistics, once
from nodewise.findings import Finding, Severity, counted, listed, quoted

_LEAST_POOLED = 0.1
_LEAST_IN_A_COLUMN = 0.2
_LEAST_REPEATED_SHARE = 0.01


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
