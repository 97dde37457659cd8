"""Columns in which so few rows differ from the commonest value that one coincidence would make an edge."""

import numpy as np

from nodewise.diagnostics.statistics import ColumnStatistics, Symptom, once
from nodewise.findings import listed

_MOST_DIFFERING = 5
_MOST_SHARE = 0.1


@once
def rare_columns(stats: ColumnStatistics) -> Symptom[None] | None:
    values, profile = stats.rows.values, stats.profile
    most = min(_MOST_DIFFERING, int(np.ceil(_MOST_SHARE * len(values))) - 1)
    # In the first rows of such a column, all cells but a few equal the next one or are missing.
    head = values[: 4 * most + 2]
    suspects = np.count_nonzero((head[1:] > head[:-1]) | (head[1:] < head[:-1]), axis=0) <= 2 * most
    suspects &= profile.high > profile.low
    if not most or not suspects.any():
        return None
    rare = [
        node
        for node in suspects.nonzero()[0].tolist()
        if node not in stats.rows.isolated and _differing(values[:, node], most) <= most
    ]
    if not rare:
        return None
    nodes = np.array(rare)
    seen = f"At most {most} rows differ from the commonest value in {listed(stats.named(nodes))}, too few to tell."
    return Symptom("rare_columns", len(nodes), nodes, seen, None)


def _differing(column: np.ndarray, most: int) -> int:
    present = column[~np.isnan(column)]
    head = np.sort(present[: 2 * most + 1])
    return int(np.count_nonzero(present != head[len(head) // 2]))
