"""Which trends to take out. Series that drift together predict each other without any link (Yule 1926).

Each kind of trend is tested in every node's autoregression, since a persistent series wanders without having a trend.
One that any node shows is taken out of all, which costs the others only its degrees of freedom.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.temporal.centring import autoregressions, predicted
from nodewise.estimation.temporal.fixed_effects import FixedEffects
from nodewise.estimation.temporal.timeline import Timeline
from nodewise.runtime.pool import Pool

_FALSE_ALARMS = 0.01
"""The level of the test for each kind of trend, over all the columns (Bonferroni)."""
_ROWS_PER_TERM = 5
"""What the median subject needs for a level and for a slope of their own."""
_ROWS_FOR_A_CURVE = 60
"""In a shorter series a curve cannot be told from persistence."""
_CURVE = 3
"""The degree of a curved trend."""


@dataclass(frozen=True)
class Trend:
    words: str
    terms: Floats
    own: bool
    """Whether each subject has coefficients of their own."""
    is_daily: bool = False

    def covers(self, earlier: "Trend") -> bool:
        return not (self.is_daily or earlier.is_daily) and self.own >= earlier.own

    def added_to(self, effects: FixedEffects) -> FixedEffects:
        return effects.with_own(self.terms) if self.own else effects.with_shared(self.terms)


@dataclass(frozen=True)
class Detrended:
    effects: FixedEffects
    trends: tuple[Trend, ...] = ()
    nodes: tuple[int, ...] = ()
    """The columns in which a test showed them."""


def detrended(lagged: Floats, effects: FixedEffects, timeline: Timeline, always_linear: bool, pool: Pool) -> Detrended:
    """`lagged` is rows x (lags + 1) x nodes, with the responses last, and `timeline` is that of the responses."""
    found, centred = Detrended(effects), _centred(effects, lagged)
    least = -NormalDist().inv_cdf(_FALSE_ALARMS / lagged.shape[2])
    for number, trend in enumerate(_trends(timeline, effects)):
        pool.check()
        wider = trend.added_to(found.effects)
        if wider.rank == found.effects.rank or wider.rank > len(lagged) / 2:
            continue
        further = _centred(wider, centred)
        showing: Indices = np.flatnonzero(_deviates(centred, further, found.effects, wider, timeline) > least)
        if len(showing) or (always_linear and not number):
            nodes = tuple(sorted({*found.nodes, *showing.tolist()}))
            trends = (*(each for each in found.trends if not trend.covers(each)), trend)
            found, centred = Detrended(wider, trends, nodes), further
    return found


def _centred(effects: FixedEffects, lagged: Floats) -> Floats:
    """A gap becomes 0, and from then on is a value: for a test, that is near enough."""
    return np.nan_to_num(effects.residuals(lagged.reshape(len(lagged), -1))[0], copy=False).reshape(lagged.shape)


def _trends(timeline: Timeline, effects: FixedEffects) -> Iterator[Trend]:
    curve, size, several = _powers(timeline.elapsed), np.median(effects.sizes), len(effects.starts) > 1
    if several and size >= 2 * _ROWS_PER_TERM:
        yield Trend("each subject's linear trend", curve[:, :1], own=True)
    else:
        yield Trend("a linear trend", curve[:, :1], own=not several)
    if timeline.clock is not None:
        yield Trend("a cubic curve in the time of day", _powers(timeline.clock), own=False, is_daily=True)
    if len(timeline) >= _ROWS_FOR_A_CURVE:
        yield Trend("a cubic trend", curve, own=not several)
    if several and size >= _ROWS_FOR_A_CURVE:
        yield Trend("each subject's cubic trend", curve, own=True)


def _powers(times: Floats) -> Floats:
    low, high = times.min(), times.max()
    return ((2 * times - low - high) / (high - low or 1.0))[:, None] ** np.arange(1, _CURVE + 1)


def _deviates(before: Floats, after: Floats, effects: FixedEffects, wider: FixedEffects, timeline: Timeline) -> Floats:
    """Test the added terms at the wider model's own-lag slopes, and return F as a normal deviate (Paulson 1942)."""
    slopes = autoregressions(after, wider, timeline.ticks).coefficients
    without, left = (np.square(values[:, -1] - predicted(slopes, values)).sum(axis=0) for values in (before, after))
    added, freedom = wider.rank - effects.rank, max(len(after) - wider.rank - slopes.shape[1], 1)
    root = np.cbrt((without - left) / added / (left / freedom + 1e-300))
    first, second = 2 / (9 * added), 2 / (9 * freedom)
    return ((1 - second) * root - (1 - first)) / np.sqrt(first + second * root**2)
