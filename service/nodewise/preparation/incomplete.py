"""What the `missing` option does to a table's rows."""

import numpy as np

from nodewise.arrays import Mask
from nodewise.diagnostics.checks.gaps import dropped_rows_finding
from nodewise.diagnostics.statistics import ColumnStatistics
from nodewise.errors import MOST_FAULTS, Fault, InputError, LimitError, option_error
from nodewise.findings import Finding, counted, listed, quoted
from nodewise.limits import LEAST_ROWS, Limits
from nodewise.schemas.network import SampleOptions
from nodewise.tables.table import Table

_LEAST_SHARE = 0.3
"""Of a full row's cells. A missed beep or an abandoned form has fewer, which is too little to fill the rest from."""


def usable_rows(
    stats: ColumnStatistics, table: Table, options: SampleOptions, limits: Limits
) -> tuple[ColumnStatistics, list[Finding]]:
    """Drop the incomplete rows or, where gaps are kept, those that are empty or nearly so."""
    if not stats.has_gaps:
        return stats, []
    rows, missing = stats.rows, options.resolved_missing
    absent = np.isnan(rows.values)
    if missing == "error":
        raise _missing_cells(table, absent)
    present = len(table.names) - absent.sum(axis=1)
    least = _LEAST_SHARE * np.quantile(present, 0.9) if missing == "auto" else 0
    dropped = present < len(table.names) if missing == "drop" else present <= least
    n, p = len(dropped) - int(dropped.sum()), len(table.names)
    if missing == "drop" and (n < len(dropped) / 2 or n < LEAST_ROWS):
        counts = absent.sum(axis=0)
        worst = [table.names[column] for column in np.argsort(-counts, kind="stable") if counts[column]]
        raise option_error(
            "missing",
            f"Only {n:,} of {len(dropped):,} rows are complete, too few for missing=drop. Most cells are missing "
            f"from {listed(worst)}. Use missing=pairwise or missing=em, or leave such columns out with exclude.",
        )
    if n < LEAST_ROWS:
        raise InputError(f"Only {counted(n, 'row')} with values, and at least {LEAST_ROWS} are needed.")
    if missing in ("pairwise", "em") and p > limits.max_matrix_nodes:
        raise LimitError(
            f"missing={missing} works on the whole correlation matrix, for up to {limits.max_matrix_nodes:,} "
            f"columns, and there are {p:,}. Choose fewer columns, or use prepare=auto with missing=auto."
        )
    if not dropped.any():
        return stats, []
    finding = dropped_rows_finding(rows.values, table.names, absent, dropped, missing == "drop")
    return stats.of(rows.take(np.flatnonzero(~dropped))), [finding]


def _missing_cells(table: Table, absent: Mask) -> InputError:
    faults = []
    for row in np.flatnonzero(absent.any(axis=1))[:MOST_FAULTS].tolist():
        name = table.names[absent[row].argmax()]
        faults.append(Fault(f"{quoted(name)} is missing in {quoted(table.row_name(row))}.", column=name[:100]))
    return InputError(
        f"The data has {counted(int(absent.sum()), 'missing cell')}, which missing=error refuses. {faults[0].detail}",
        faults,
    )
