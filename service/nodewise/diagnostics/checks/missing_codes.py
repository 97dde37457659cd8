"""Numbers such as -99 that stand for a missing answer: repeated, at one end of a column, and beyond a gap."""

from collections import Counter

import numpy as np

from nodewise.arrays import Floats
from nodewise.diagnostics.statistics import MOST_LEVELS, ColumnStatistics, Symptom, once
from nodewise.findings import counted, listed

_DIGITS = [
    *("9" * nines + last for nines in range(7) for last in "789"),
    *(digit * width for digit in "78" for width in range(2, 6)),
    *("99.9", "99.99", "999.9", "9999.9"),
]
_CUSTOMARY = frozenset([-1.0, -2.0, *(sign * float(digits) for digits in _DIGITS for sign in (1, -1))])
_MOST_AT_AN_END = 4
_LEAST_REPEATS = 3

Codes = dict[int, tuple[float, ...]]
"""The codes of each column that has some."""


@once
def missing_codes(stats: ColumnStatistics) -> Symptom[Codes] | None:
    low, high = stats.profile.low.tolist(), stats.profile.high.tolist()
    if _CUSTOMARY.isdisjoint(low) and _CUSTOMARY.isdisjoint(high):
        return None
    suspects: list[tuple[int, float, int]] = []
    for node in np.flatnonzero(stats.measured & ~stats.rows.of_type("ordinal")).tolist():
        if low[node] in _CUSTOMARY or high[node] in _CUSTOMARY:
            column = stats.rows.values[:, node]
            values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
            suspects += [(node, values.item(at), counts.item(at)) for at in _beyond_gaps(values, counts)]
    # A code that recurs across the table needs no repeat in each column, but in thousands of columns some values do.
    totals, in_column = Counter[float](), Counter[int]()
    for node, code, count in suspects:
        totals[code] += count
        in_column[node] += count
    codes: Codes = {}
    for node, code, _ in suspects:
        if max(totals[code], in_column[node]) >= max(_LEAST_REPEATS - (abs(code) > 900), len(low) / 20):
            codes[node] = (*codes.get(node, ()), code)
    if not codes:
        return None
    nodes, used = np.array(list(codes)), sorted({code for found in codes.values() for code in found})
    cells = sum(count for node, code, count in suspects if code in codes.get(node, ()))
    seen = (
        f"{' and '.join(f'{code:.10g}' for code in used[:5])} in {listed(stats.named(nodes))} "
        f"({counted(cells, 'cell')}) stood beyond a gap, as codes for missing values do."
    )
    return Symptom("missing_codes", cells, nodes, seen, codes)


def _beyond_gaps(values: Floats, counts: np.ndarray) -> list[int]:
    """Return the places of the codes among a column's distinct values, which ascend."""
    below = _run_of_codes(values, -1)
    above = _run_of_codes(values[below:][::-1], 1)
    rest, rest_counts = values[below : len(values) - above], counts[below : len(values) - above]
    if len(rest) < 2:
        return []
    span = rest[-1] - rest[0]
    is_scale = len(rest) <= MOST_LEVELS and bool((np.diff(rest) == 1).all())
    places: list[int] = []
    if below:
        gap, repeated = rest[0] - values[below - 1], counts[:below].sum() >= _LEAST_REPEATS
        # Among amounts that are never negative, a negative number needs no wide gap.
        if gap > span or (rest[0] >= 0 and repeated and gap > 3 * span / len(rest) * (not is_scale)):
            places += range(below)
    if above:
        gap, coded = values[-above] - rest[-1], counts[-above:].sum()
        # A scale's last level is well used, where a count's tail thins out and may then skip a few numbers.
        ends_scale = is_scale and rest[0] in (0, 1) and rest_counts[-1] >= max(_LEAST_REPEATS, rest_counts.sum() / 50)
        far = values[-above] > 9 and (gap > span or (gap > span / 2 and coded >= 5))
        if (far or ends_scale) and coded < rest_counts.sum() * 4:
            places += range(len(values) - above, len(values))
    return places


def _run_of_codes(inwards: Floats, sign: int) -> int:
    """Count the customary codes of this sign at one end, up to the last of them that a gap follows."""
    count = 0
    for at in range(min(_MOST_AT_AN_END, len(inwards) - 2)):
        if inwards[at] not in _CUSTOMARY or inwards[at] * sign < 0:
            break
        if abs(inwards[at] - inwards[at + 1]) > 1:
            count = at + 1
            if abs(inwards[at + 1]) < 10:  # 7, 8 and 9 may be the scale's own
                break
    return count
