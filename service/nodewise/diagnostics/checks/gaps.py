"""Missing cells that nothing allows for yet, and those that nothing can."""

from collections.abc import Sequence

import numpy as np

from nodewise.arrays import Indices
from nodewise.diagnostics.case import worst_first
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom
from nodewise.findings import Finding, counted, listed, quoted


def gaps(stats: ColumnStatistics) -> Symptom[None] | None:
    if stats.rows.gaps is not None or not stats.has_gaps:
        return None
    absent = len(stats.rows) - stats.profile.count
    nodes, cells = worst_first(absent > 0, absent), int(absent.sum())
    seen = (
        f"{counted(cells, 'cell')} ({cells / stats.rows.values.size:.1%}) {'is' if cells == 1 else 'are'} missing, "
        f"from {listed(stats.named(nodes))}."
    )
    return Symptom("rows_dropped", cells, nodes, seen, None)


def never_together_finding(apart: Indices, names: Sequence[str]) -> Finding:
    """`apart` holds both orders of each pair."""
    first, second = (quoted(names[node]) for node in apart[0])
    message = (
        f"Some columns hardly share a row: {counted(len(apart) // 2, 'pair')}, such as {first} and "
        f"{second}. The data cannot say whether they are joined, so they get no edge. If they are, false edges appear "
        "among their other neighbours. Add rows that have both, or fit each set of rows with its own columns."
    )
    nodes = [names[node] for node in np.unique(apart[:, 0])]
    return Finding(code="never_together", severity="warning", message=message, nodes=nodes)
