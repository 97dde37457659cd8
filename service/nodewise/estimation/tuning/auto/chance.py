"""The scores that unrelated columns with this data's own distributions give.

Skewed, discrete or tiny samples produce large correlations by chance far more often than the chi-square
says. Shuffling each column on its own shows how often.
"""

from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Singles
from nodewise.estimation.compiled import kernel
from nodewise.estimation.moments import SECONDS_PER_PRODUCT, largest_kurtosis
from nodewise.estimation.pool import Pool
from nodewise.estimation.sample import Sample
from nodewise.estimation.tuning.auto.evidence import chi_square

_SIDE = 512
_CELLS_WORTH_REPEATING = 50_000
_MOST_KEPT_PER_NODE = 20


class Shuffled(NamedTuple):
    scores: Floats
    """The largest, ascending."""
    weight: float
    """How many pairs each stands for."""


def shuffled_scores(sample: Sample, seed: int, least: float, pool: Pool) -> Shuffled:
    if sample.values is None or _chi_square_holds(sample, pool.silent()):
        return Shuffled(np.empty(0), 1.0)
    columns = sample.unit_columns(pool.silent())
    p, n = columns.shape
    repeats = min(max(_CELLS_WORTH_REPEATING // max(n * p, 1), 1), 10)
    # Scores that Gaussian data would give many times for each node are far below any threshold.
    least = max(least, 2 * np.log(max(p, 1) / _MOST_KEPT_PER_NODE))
    bar = float(np.sqrt(-np.expm1(-least / max(n - 2.5, 1))))
    tiles = [(top, left) for top in range(0, p, _SIDE) for left in range(0, top + 1, _SIDE)]
    scores = [np.empty(0)]
    for state in np.random.SeedSequence(seed).generate_state(repeats).tolist():
        _shuffle_rows(columns, state)
        scores += pool.map(_tile_scores, (columns, bar), tiles, p * p * (n / 4 + 10) * SECONDS_PER_PRODUCT)
    return Shuffled(np.sort(np.concatenate(scores)), 1 / repeats)


def _chi_square_holds(sample: Sample, pool: Pool) -> bool:
    """By the Edgeworth series, kurtoses k inflate the tail at a score c by about exp(k^2 c^2 / 24 n)."""
    spread = (4 * np.log(sample.nodes)) ** 2 / (24 * sample.n)
    if 9 * spread > 0.25 or sample.n < 200:
        return False
    return bool(largest_kurtosis(sample.rows, sample.moments, pool) ** 2 * spread < 0.25)


def _tile_scores(shared: tuple[Singles, float], corner: tuple[int, int]) -> Floats:
    (columns, bar), (top, left) = shared, corner
    return _scores_above(columns[top : top + _SIDE] @ columns[left : left + _SIDE].T, top == left, bar, columns.shape[1])


@kernel
def _scores_above(tile: Singles, on_diagonal: bool, bar: float, n: int) -> Floats:
    scores, count = np.empty(tile.size), 0
    for i in range(len(tile)):
        for correlation in tile[i, : i if on_diagonal else tile.shape[1]]:
            if abs(correlation) > bar:
                scores[count] = chi_square(np.float64(correlation), np.float64(n), np.int64(0))
                count += 1
    return scores[:count].copy()


@kernel
def _shuffle_rows(rows: Singles, seed: int) -> None:
    """Fisher-Yates from a 64-bit congruential generator; numpy's own takes ten times as long."""
    state = np.uint64(seed)
    for j in range(len(rows)):
        for i in range(rows.shape[1] - 1, 0, -1):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = ((state >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32)
            rows[j, i], rows[j, other] = rows[j, other], rows[j, i]
