"""Rows that belong to the same subject."""

import numpy as np

from nodewise.diagnostics.statistics import ColumnStatistics, Symptom
from nodewise.findings import counted, quoted


def repeated_subjects(stats: ColumnStatistics) -> Symptom[None] | None:
    """The symptom goes once the rows are resampled by subject."""
    rows, column = stats.rows, stats.rows.first("subject")
    if column is None or rows.units is not None:
        return None
    counts = np.bincount(rows.subjects())
    if counts.max() < 2:
        return None
    seen = (
        f"The {len(rows):,} rows come from {counted(len(counts), 'subject')} in {quoted(column.variable.name)}, the "
        f"median one with {counted(int(np.median(counts)), 'row')}."
    )
    return Symptom("dependent_rows", len(rows) - len(counts), np.empty(0, np.int64), seen, None)
