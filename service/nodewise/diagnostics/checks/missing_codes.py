"""Numbers such as -99 that stand for a missing answer."""

import numpy as np

from nodewise.diagnostics.statistics import ColumnStatistics, Symptom, once
from nodewise.estimation.data.missing_codes import find_codes
from nodewise.findings import counted, listed

NodeCodes = dict[int, tuple[float, ...]]
"""The codes of each node that has some."""


@once
def missing_codes(stats: ColumnStatistics) -> Symptom[NodeCodes] | None:
    """The codes that were found as the table was read or, if it was not searched, those that the rows still hold."""
    rows, found = stats.rows, stats.rows.codes
    if found is None:
        in_rows = find_codes(rows.values, stats.measured & ~rows.of_type("ordinal"))
        found = {stats.names[node]: codes for node, codes in sorted(in_rows.items())}
    if not found:
        return None
    used = sorted({code for codes in found.values() for code in codes})
    cells = sum(sum(codes.values()) for codes in found.values())
    seen = (
        f"{' and '.join(f'{code:.10g}' for code in used[:5])} in {listed(list(found))} "
        f"({counted(cells, 'cell')}) stood apart from the other values, as codes for missing values do."
    )
    detail = {node: tuple(sorted(found[name])) for node, name in enumerate(stats.names) if name in found}
    return Symptom("missing_codes", cells, np.array(list(detail), np.int64), seen, detail)
