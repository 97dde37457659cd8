"""The false discovery rate (Benjamini and Hochberg 1995), in memory that does not grow with the number of pairs.

A pair's q-value is the least m t / R(t) over t at or above its p-value, where m pairs are tested and R(t) of them have
a p-value up to t. The small p-values are kept, and the rest are only counted, in narrow bins.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.errors import LimitError
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.design import Design
from nodewise.estimation.inference.pair_test import PairTest
from nodewise.estimation.pairs import keys_of
from nodewise.runtime.pool import Pool, joined

_BINS = 2**15
_SIDE = 256


class Tested(NamedTuple):
    keys: Indices
    estimates: Floats
    errors: Floats
    """Of the estimates' Fisher transforms."""
    p_values: Floats
    q_values: Floats

    def at(self, places: Indices | Mask) -> "Tested":
        return Tested._make(field[places] for field in self)

    def intervals(self, confidence: float) -> Floats:
        """One row of low and high for each pair."""
        reach = -NormalDist().inv_cdf((1 - confidence) / 2) * self.errors
        return np.tanh(np.arctanh(self.estimates)[:, None] + np.outer(reach, [-1, 1]))


@dataclass(frozen=True)
class Rejections:
    pairs: int
    """How many were tested."""
    edges: Tested
    """By ascending key."""
    wanted: Tested


@dataclass(frozen=True)
class _Scan:
    test: PairTest
    p: int
    design: Design
    cut: float
    """Pairs with a p-value up to this are kept."""
    leading: Mask
    """Nodes of which every pair asked about has one."""
    wanted: Indices
    """The keys of the pairs to keep in any case."""
    settled: Indices
    """The keys of the pairs that are known or forbidden, and so are no hypotheses."""


def benjamini_hochberg(
    test: PairTest, sample: Sample, fdr: float, wanted: Indices, most_edges: int, pool: Pool
) -> Rejections:
    """`wanted` holds keys of pairs of usable nodes, which are reported whatever their p-value.

    Only the pairs that the design leaves open are counted. A known edge has a q-value of 0, and a forbidden one of 1.
    """
    design, usable = sample.design, sample.usable
    known, forbidden = (design.keys_asked_for(terms, usable) for terms in (design.known, design.forbidden))
    settled = np.union1d(known, forbidden)
    pairs = design.pairs_asked_for(usable) - len(settled)
    # No list of up to `most_edges` discoveries reaches past this p-value.
    cut = min(np.ceil(fdr * most_edges / max(pairs, 1) * _BINS) / _BINS, 1.0)
    leading = design.leading(usable)
    scan = _Scan(test, sample.p, design, cut, leading, np.union1d(wanted, known), settled)
    first, rest = _runs(leading), _runs(usable & ~leading)
    corners = [(rows, columns) for at, rows in enumerate(first) for columns in first[at:] + rest]
    parts: list[tuple[np.ndarray, ...]] = [(np.empty(0, np.int64), *np.empty((3, 0)))]
    bins, kept = np.zeros(_BINS, np.int64), 0
    for part, counts in pool.map(_scan_block, scan, corners, pairs * test.seconds_per_pair):
        parts.append(part)
        bins[: len(counts)] += counts
        kept += int(np.count_nonzero(part[-1] <= cut))
        if kept > most_edges and cut * pairs / kept <= fdr:
            break
    keys, estimates, errors, p_values = joined(parts)
    q_values, counted = np.isin(keys, forbidden).astype(np.float64), ~np.isin(keys, settled)
    q_values[counted] = _q_values(p_values[counted], bins, cut, pairs)
    tested = Tested(keys, estimates, errors, p_values, q_values).at(np.argsort(keys))
    edges = tested.at(tested.q_values <= fdr)
    if len(edges.keys) > most_edges:
        raise LimitError(
            f"More than {most_edges:,} pairs are edges, which is the limit. Lower fdr, or choose fewer columns."
        )
    return Rejections(pairs, edges, tested.at(np.searchsorted(tested.keys, wanted)))


def _runs(chosen: Mask) -> list[Indices]:
    nodes = np.flatnonzero(chosen)
    return [nodes[start : start + _SIDE] for start in range(0, len(nodes), _SIDE)]


def _scan_block(scan: _Scan, corner: tuple[Indices, Indices]) -> tuple[tuple[np.ndarray, ...], Indices]:
    """The kept pairs' keys, estimates, errors and p-values, and the counts in each bin above the cut."""
    rows, columns = corner
    block = scan.test.block(rows, columns)
    once = ((rows[:, None] < columns) | ~scan.leading[columns]) & scan.design.reports(rows[:, None], columns)
    counted, small = once & ~_listed(scan.settled, rows, columns, scan.p), block.p_values <= scan.cut
    counts = np.bincount(_bin(block.p_values[counted & ~small]))
    places = np.nonzero((counted & small) | (once & _listed(scan.wanted, rows, columns, scan.p)))
    return (
        keys_of(rows[places[0]], columns[places[1]], scan.p),
        *block.estimates_at(places),
        block.p_values[places],
    ), counts


def _listed(keys: Indices, rows: Indices, columns: Indices, p: int) -> Mask:
    """Say which pairs of a block are among the keys, which ascend."""
    if not len(keys):
        return np.zeros((len(rows), len(columns)), bool)
    block = keys_of(rows[:, None], columns, p)
    return keys.take(keys.searchsorted(block), mode="clip") == block


def _bin(p_values: Floats) -> Indices:
    return np.minimum((p_values * _BINS).astype(np.int64), _BINS - 1)


def _q_values(p_values: Floats, bins: Indices, cut: float, pairs: int) -> Floats:
    """Exact where the least ratio lies under the cut, and otherwise too high by at most the width of a bin."""
    small = np.flatnonzero(p_values <= cut)
    small = small[np.argsort(p_values[small])]
    ends = np.arange(1, _BINS + 1) / _BINS
    at_ends = np.where(ends > cut, pairs * ends / np.maximum(len(small) + np.cumsum(bins), 1), 1.0)
    ratios = np.concatenate([pairs * p_values[small] / np.arange(1, len(small) + 1), at_ends])
    least = np.minimum(np.minimum.accumulate(ratios[::-1])[::-1], 1.0)
    q_values = least[len(small) + _bin(p_values)]
    q_values[small] = least[: len(small)]
    return q_values
