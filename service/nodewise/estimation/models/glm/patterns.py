"""Rows with the same levels in a node and all of its terms, merged into one row with a weight.

A regression among a few discrete nodes has tens of such patterns where it has thousands of rows.
"""

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.models.glm.columns import Columns
from nodewise.estimation.models.glm.families import GAUSSIAN, POISSON
from nodewise.runtime.compiled import kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def patterns(columns: Columns, node: int, terms: Indices) -> tuple[Indices, Floats]:
    """Return one row of each pattern that has the node, and how many rows it stands for. None if they are too many."""
    y, cells = columns.y[node], 1.0
    for term in terms:
        cells *= columns.code_counts[term]
    most = int(min(cells, len(y) // 3)) if cells < 2.0**63 else 0
    rows, weights, found = np.empty(most, np.int64), np.zeros(most), 0
    if not most:
        return rows, weights
    keys = np.zeros(len(y), np.uint64)
    for term in terms:
        codes, count = columns.codes[term], np.uint64(columns.code_counts[term])
        for row in range(len(y)):
            keys[row] = keys[row] * count + codes[row]
    # A hash table with linear probing, at most a quarter full.
    bits = int(np.log2(most)) + 3
    slots = np.full(1 << bits, -1, np.int32)
    for row in range(len(y)):
        if np.isnan(y[row]):
            continue
        slot = np.int64((keys[row] * _MIXER) >> np.uint64(64 - bits))
        while slots[slot] >= 0 and keys[rows[slots[slot]]] != keys[row]:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            if found == most:
                return rows[:0], weights[:0]
            slots[slot], rows[found] = found, row
            found += 1
        weights[slots[slot]] += columns.weights[row] if len(columns.weights) else 1.0
    return rows[:found], weights[:found]


@kernel
def merged(columns: Columns, node: int, used: Indices, rows: Indices, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return these rows of the columns used, the same times the roots of the weights, and those of the response."""
    x, rooted, y = np.empty((len(used), len(rows))), np.empty((len(used), len(rows))), np.empty(len(rows))
    for place, row in enumerate(rows):
        y[place] = columns.y[node, row]
        for i in range(len(used)):
            x[i, place] = columns.x[used[i], row]
            rooted[i, place] = x[i, place] * np.sqrt(weights[place])
    return x, rooted, y


@kernel
def weighted_loss(family: int, y: Floats, weights: Floats, linear: Floats, means: Floats, residuals: Floats) -> float:
    """Return minus the log likelihood of rows with weights, and multiply their residuals by those."""
    loss = 0.0
    for row in range(len(y)):
        if np.isnan(y[row]):
            continue
        if family == GAUSSIAN:
            loss += weights[row] * residuals[0, row] ** 2 / 2
        elif family == POISSON:
            loss += weights[row] * (means[0, row] - y[row] * linear[0, row])
        else:
            chance = means[int(y[row]), row] if len(means) > 1 else abs(1 - y[row] - means[0, row])
            # Probabilities this small are not computed to any precision, so a step that reaches one is taken back.
            loss -= weights[row] * np.log(chance) if chance > 1e-15 else -np.inf
        for level in range(len(means)):
            residuals[level, row] *= weights[row]
    return loss
