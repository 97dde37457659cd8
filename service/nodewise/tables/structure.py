"""Finds subjects, clusters and axes of time from the columns' values, in any order of rows and under any name.

A panel is a pair of columns that together tell the rows apart (Wooldridge 2010, chapter 10). A cluster shows as an
intraclass correlation in many columns (Fisher 1925), and time as a likeness of successive rows (von Neumann 1941).
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.tables.bookkeeping import meaning_of
from nodewise.tables.columns import Columns
from nodewise.tables.levels import Coded
from nodewise.tables.times import Stamps, are_months, classes_of, is_sorted
from nodewise.tables.types import FEW_LEVELS

_MOST_ROWS, _MOST_COLUMNS = 4_000, 60
"""Enough to measure a correlation of 0.05 in the typical column."""
_MOST_FACTORS = 150
"""More columns of whole numbers than this are reads or items, and are not searched."""
_LEAST_KNOWN = 0.9
"""The share of rows that a subject or a time must place."""
_LEAST_COINCIDENCES, _MOST_SHARED = 12, 0.07
"""Columns tell rows apart if chance would have this many pairs of rows agree in them, and only this share of any
further pairs do, as rows that were entered twice would."""
_LEAST_FILLED = 0.4
"""The share of a panel's occasions that its fullest unit has."""
_DEVIATE = 4.0
"""The standard errors by which a likeness of rows must exceed chance."""
_LEAST_LIKENESS = 0.05
"""A smaller intraclass or serial correlation in the median column changes no network."""
_CLEAR_LIKENESS = 0.3
"""Neighbouring ids share this much by no accident of numbering, so such a column is an axis and no unit."""
_MOST_SMOOTH, _MOST_SMOOTH_IN_PANELS = 0.25, 0.6
"""The share of the variance between its levels that a cubic in an id may explain, beyond chance. A panel's units are
often numbered by treatment or by size, and an amount seldom differs between all of them."""
_LEAST_UNITS, _LEAST_CLUSTERS_IN_GROUPS = 3, 6
_LEAST_WITNESSES = 3
"""The other columns that it takes to show that numbers are clusters, where no panel or nesting in groups does."""
_LARGEST_UNIT = 0.25
"""The share of the rows that one of many numbered units may have."""
_LEAST_DENSITY = 0.75
"""The share of its steps that a counter takes. Some subjects drop out, and some years are skipped."""
_LEAST_DENSITY_OF_CODES = 0.001
"""The share of their range that codes of unequal length take. Populations and sampling weights are sparser."""
_LARGEST_WHOLE = 2.0**53
"""Beyond this, every floating-point number is whole."""
_YEARS = (1700, 2100)
_PARTS_OF_A_YEAR = (4, 12, 52, 53)


@dataclass(frozen=True, eq=False)
class Factor:
    """A column of words or whole numbers."""

    at: int
    codes: Indices
    """From 0, in the order of the levels. Missing cells are a last level."""
    sizes: Indices
    """The rows of each level, without the missing ones."""
    stamps: Stamps | None
    """Its values, if they are numbers or can be read as times."""
    is_text: bool
    named_as_time: bool

    @cached_property
    def levels(self) -> Floats:
        return np.unique(self.times[np.isfinite(self.times)])

    @property
    def times(self) -> Floats:
        return np.full(len(self.codes), np.nan) if self.stamps is None else self.stamps.values

    @cached_property
    def is_regular(self) -> bool:
        steps = np.diff(self.levels)
        return len(steps) > 0 and bool(len(steps) * steps.min() >= _LEAST_DENSITY * steps.sum())

    @property
    def is_counter(self) -> bool:
        return not self.is_text and self.is_regular and bool(np.diff(self.levels).min() == 1)

    @property
    def is_code(self) -> bool:
        """Whether it is written as ids are: in words, or in numbers that are of one length or lie close together."""
        if self.is_text or self.stamps is None:
            return True
        low, high = self.levels[[0, -1]]
        return len(f"{low:.0f}") == len(f"{high:.0f}") or len(self.levels) >= _LEAST_DENSITY_OF_CODES * (high - low)

    @property
    def is_year(self) -> bool:
        return self.is_regular and not self.is_text and _YEARS[0] <= self.levels[0] <= self.levels[-1] <= _YEARS[1]

    @property
    def is_dated(self) -> bool:
        return self.stamps is not None and self.stamps.dated

    @property
    def is_time(self) -> bool:
        """Whether it is known for a time without a look at the other columns."""
        return self.stamps is not None and (self.named_as_time or self.is_dated or self.is_year)

    @property
    def has_floor(self) -> bool:
        """Whether one of many numbers fills much of the column, as 0 does in a count and no id does."""
        return not self.is_text and len(self.sizes) > FEW_LEVELS and self.largest > _LARGEST_UNIT * len(self.codes)

    @cached_property
    def largest(self) -> int:
        return int(self.sizes.max())

    @cached_property
    def agreement(self) -> float:
        """The probability that two rows have the same level."""
        return float(self.sizes @ (self.sizes - 1)) / (len(self.codes) * (len(self.codes) - 1))


@dataclass(frozen=True)
class Structure:
    columns: Columns
    factors: Sequence[Factor]
    measured: Sequence[int]
    """The columns in which rows are compared."""
    groups: Indices | None
    """The groups that are compared, whose differences are no sign of clusters."""
    is_series: bool
    """True if the request is for lagged effects, and so says that the rows are in time."""

    @classmethod
    def of(
        cls, columns: Columns, taken: Collection[int], timed: Collection[int], groups: Floats | None, is_series: bool
    ) -> "Structure":
        """The `taken` columns can get no role, and the `timed` ones are named like times."""
        head = columns.grid.values[:20]
        whole = [at for at in np.flatnonzero(~(head > np.floor(head)).any(axis=0)).tolist() if at not in taken]
        if len(whole) > _MOST_FACTORS:
            whole = [at for at in whole if at in columns.aside or at in timed][:_MOST_FACTORS]
        factors = [each for at in sorted(whole, key=columns.name) if (each := _factor(columns, at, at in timed))]
        times = {each.at for each in factors if each.is_time}
        measured = sorted(set(columns.variables) - times, key=columns.name) if factors else []
        measured = measured[:: 1 + len(measured) // (_MOST_COLUMNS + 1)]
        return cls(columns, factors, measured, None if groups is None else classes_of(groups, groups), is_series)

    def subject(self) -> tuple[Factor, bool] | None:
        """Return a panel's unit or else a cluster, and whether it is sure to be no measurement."""
        if self._is_one_series():
            return None
        n = len(self.columns.grid.values)
        units = [each for each in self.factors if _LEAST_UNITS <= len(each.sizes) <= 0.8 * n and not each.is_time]
        units = [each for each in units if not each.has_floor]
        panels = [each for each in units if self._is_panel(each)]
        if not (found := panels or [each for each in units if self._is_cluster(each)]):
            return None
        best = max(found, key=lambda each: self._preference(each, bool(panels)))
        twins = (each for each in units if len(each.sizes) == len(best.sizes) and _lies_within(each, best.codes))
        best = max((best, *twins), key=self._likeness_to_an_id)
        return best, bool(panels) or best.is_text or best.is_counter

    def axes(self, subjects: Indices) -> tuple[Factor | None, Factor] | None:
        """Return the column that places each subject's rows in time, after the one of days or years if it needs one."""
        if subjects.any():
            keys = [each for each in self._keys(subjects) if self._is_axis(each, subjects)]
        else:
            keys = [each for each in self.factors if each.sizes.max() == 1 and self._is_lone_axis(each)]
        if keys:
            return None, max(keys, key=lambda each: (each.is_time, -len(each.sizes)))
        pairs = self._nested_axes(subjects)
        return max(pairs, key=lambda pair: self._nesting(subjects, *pair), default=None)

    def clocks(self, subjects: Indices) -> list[Factor]:
        """Return the dates and clock times that the rows follow, which a date of birth or of a response is not.

        That the rows are sorted by one suffices in a series, within subjects, or where it is evenly spaced.
        """
        expected = self.is_series or subjects.any()
        return [
            each
            for each in self.factors
            if each.is_dated
            and (((expected or each.is_regular) and is_sorted(each.times, subjects)) or self._serial(each, subjects))
        ]

    def _is_one_series(self) -> bool:
        """Whether there is one row for each day, or for each beep of a day, whatever else repeats."""
        times = [each for each in self.factors if each.is_time and each.is_regular]
        rows = np.arange(len(self.columns.grid.values))
        return any(each.sizes.max() == 1 or _telling_apart(each.codes, rows, times) for each in times)

    def _preference(self, unit: Factor, is_panel: bool) -> tuple[float, ...]:
        """The finest panel or the strongest cluster."""
        marks = self._likeness_to_an_id(unit)
        like_id = any(marks[:3])
        first = (like_id, len(unit.sizes)) if is_panel else (round(self._intraclass(unit)[0], 2), like_id)
        return *first, *marks

    def _likeness_to_an_id(self, unit: Factor) -> tuple[float, ...]:
        is_id = self.columns.aside.get(unit.at) == "ids"
        return is_id, unit.is_text, unit.is_counter, unit.is_code, -self._intraclass(unit)[1]

    def _is_panel(self, unit: Factor) -> bool:
        many, keys = len(unit.sizes) > FEW_LEVELS, self._keys(unit.codes)
        if not keys:
            even = unit.sizes.mean() / 2 <= self._most_occasions and unit.largest <= 3 * np.median(unit.sizes)
            nests = even and self._is_alike(unit) and not self._is_amount(unit) and any(self._nested_axes(unit.codes))
            return nests or self._restarts(unit)
        times = [key for key in keys if self._is_axis(key, unit.codes) and (many or len(key.sizes) > 2)]
        if not unit.is_text and not self._numbers_units(unit, times):
            return False
        return bool(times) or (
            many and unit.is_code and any(len(key.sizes) < len(unit.sizes) for key in keys) and self._has_traits(unit)
        )

    @cached_property
    def _most_occasions(self) -> int:
        """The number of rows that any two columns could tell apart."""
        return max(len(each.sizes) for each in self.factors) ** 2

    def _numbers_units(self, unit: Factor, times: Sequence[Factor]) -> bool:
        """Whether numbers that cross these times are ids, and not months, beeps, ages or doses."""
        many, smooth = len(unit.sizes) > FEW_LEVELS, self._intraclass(unit)[1]
        if not self._has_traits(unit) and all(unit.sizes.mean() < _LEAST_FILLED * len(time.sizes) for time in times):
            return False
        if not unit.is_counter:
            return smooth < _MOST_SMOOTH_IN_PANELS if many else self._is_alike(unit) and not self._is_amount(unit)
        for time in times:
            across, along = self._serial(unit, time.codes), self._serial(time, unit.codes)
            if time.is_year and unit.levels[-1] in _PARTS_OF_A_YEAR and across >= along:
                return not across and self._is_alike(unit)
            if across > _CLEAR_LIKENESS and (smooth > _MOST_SMOOTH_IN_PANELS if many else not time.is_year):
                return False
        return True

    def _restarts(self, unit: Factor) -> bool:
        """Whether the rows come unit by unit, with a time that starts again in each."""
        if np.count_nonzero(np.diff(unit.codes)) >= len(unit.sizes):
            return False
        times = [each.times for each in self.factors if each.is_time]
        if not times:
            return self.is_series and not self._is_amount(unit) and self._is_alike(unit)
        return (unit.is_counter or not self._is_amount(unit)) and any(
            is_sorted(each, unit.codes, strictly=True) and not is_sorted(each, 0 * unit.codes) for each in times
        )

    def _is_cluster(self, unit: Factor) -> bool:
        """Fewer levels are a category, unless each lies within one of the groups that are compared.

        A level of one row shows no likeness, and one that fills a group is the zero of an amount that the group lacks.
        """
        count, nested = np.count_nonzero(unit.sizes > 1), False
        if self.groups is not None:
            nested, commonest = _lies_within(unit, self.groups), unit.codes == unit.sizes.argmax()
            if commonest[self.groups == np.bincount(self.groups[commonest]).argmax()].all():
                return False
        if count <= FEW_LEVELS and not (nested and count >= _LEAST_CLUSTERS_IN_GROUPS):
            return False
        if not (nested or unit.is_text or (unit.is_code and len(self.measured) > _LEAST_WITNESSES)):
            return False
        return 2 * len(unit.sizes) <= len(unit.codes) and self._is_alike(unit) and not self._is_amount(unit)

    def _has_traits(self, unit: Factor) -> bool:
        """Whether a unit's rows are alike, or some coarser column is the same in all of them."""
        coarser = (each for each in self.factors if len(each.sizes) < len(unit.sizes) and each.agreement < 0.9)
        return self._is_alike(unit) or any(_lies_within(unit, each.codes) for each in coarser)

    def _is_alike(self, unit: Factor) -> bool:
        return self._intraclass(unit)[0] > 0

    def _is_amount(self, unit: Factor) -> bool:
        return not unit.is_text and self._intraclass(unit)[1] > _MOST_SMOOTH

    def _is_axis(self, time: Factor, classes: Indices) -> bool:
        if time.is_time or not time.is_regular:
            return time.is_time
        if time.is_text:  # Such as "wave 2", but also "item 2" and "firm 2".
            return self.is_series and self._serial(time, classes) > 0
        return self._serial(time, classes) > 0 or (self.is_series and len(time.sizes) > 2)

    def _is_lone_axis(self, time: Factor) -> bool:
        """Rows that were numbered after sorting are alike too, but as much so at a distance."""
        if not time.is_regular or time.at in self.columns.aside or time.is_year:
            return time.is_regular and time.is_time
        scores = self._scores(np.argsort(time.times)[:_MOST_ROWS], time)
        if len(scores) < 4 * 8 or scores.shape[1] < 2:
            return False
        near, far = (np.square(scores[lag:] - scores[:-lag]).mean(axis=0) for lag in (1, 8))
        return bool(np.median(1 - near / (far + 1e-12)) > _CLEAR_LIKENESS)

    def _nested_axes(self, subjects: Indices) -> Iterator[tuple[Factor, Factor]]:
        """Yield the pairs, such as days and beeps, that tell a subject's rows apart only together."""
        rows, single, most = _whole_classes(subjects), self._keys(subjects), np.bincount(subjects).max()
        counts = [each for each in self.factors if each.is_time or (each.is_counter and 2 < len(each.sizes) < most)]
        counts = [each for each in counts if each not in single]
        for outer in (each for each in counts if subjects.any() or each.is_time):
            inners = [each for each in counts if each is not outer and not each.is_year and each.is_regular]
            for inner in _telling_apart(classes_of(subjects[rows], outer.codes[rows]), rows, inners):
                if outer.is_year and one_axis(outer, inner) is None:
                    continue
                if (outer.is_time and inner.is_time) or self._serial(inner, classes_of(subjects, outer.codes)) > 0:
                    yield outer, inner

    def _nesting(self, subjects: Indices, outer: Factor, inner: Factor) -> tuple[bool, float]:
        """Successive beeps of a day are more alike than the same beep of successive days."""
        rows = _whole_classes(subjects)
        rows = rows[np.lexsort([inner.times[rows], outer.times[rows], subjects[rows]])]
        others = np.isin(self.measured, [outer.at, inner.at], invert=True)
        steps = np.diff(self._scores(rows, None)[:, others], axis=0)[np.diff(outer.codes[rows]) == 0]
        known = outer.is_year or outer.is_dated or meaning_of(self.columns.name(outer.at)) == "day"
        return known, -float(np.square(steps).sum()) / max(len(steps), 1)

    def _keys(self, classes: Indices) -> list[Factor]:
        """Return the columns that tell each class's rows apart, with values that classes share or that are times."""
        sizes = np.bincount(classes)
        least, most = sizes @ sizes / len(classes) * (1 - _MOST_SHARED), sizes.max() / _LEAST_FILLED
        keys = [each for each in self.factors if least <= len(each.sizes) and (each.is_time or len(each.sizes) <= most)]
        # A key has each value once in a class.
        keys = [each for each in keys if each.largest <= len(sizes) + _MOST_SHARED * len(classes)]
        if not keys:
            return []
        rows = _whole_classes(classes, _MOST_ROWS // 4)
        return _telling_apart(classes[rows], rows, keys)

    def _serial(self, time: Factor, classes: Indices) -> float:
        """Return the median column's serial correlation within the classes, or 0 if that may be chance."""
        rows = _whole_classes(classes)
        rows = rows[np.lexsort([time.times[rows], classes[rows]])]
        codes = np.unique(classes[rows], return_inverse=True)[1]
        scores, sizes, follows = self._scores(rows, time), np.bincount(codes), np.diff(codes) == 0
        if 2 * np.count_nonzero(np.diff(time.codes[rows])[follows]) <= follows.sum():
            return 0.0  # Among rows of one time, the table's own order would pass for it.
        spread = np.square(scores - (_sums(scores, codes) / sizes[:, None])[codes]).sum(axis=0)
        if not (varies := spread > 1e-6).any():
            return 0.0
        likeness = np.median(1 - np.square(np.diff(scores, axis=0)[follows]).sum(axis=0)[varies] / spread[varies] / 2)
        chance = _DEVIATE / np.sqrt(follows.sum() * min(varies.sum(), 4))
        return float(likeness) if likeness > max(_LEAST_LIKENESS, chance) else 0.0

    @cached_property
    def _analyses(self) -> dict[Factor, tuple[float, float]]:
        return {}

    def _intraclass(self, unit: Factor) -> tuple[float, float]:
        """Return the median column's intraclass correlation, or 0 if that may be chance, and its smooth share."""
        if unit not in self._analyses:
            rows, scores = self._sample
            scores = scores[:, np.not_equal(self.measured, unit.at) & scores.any(axis=0)]
            self._analyses[unit] = _analysis_of_variance(scores, unit.codes[rows])
        return self._analyses[unit]

    @cached_property
    def _sample(self) -> tuple[Indices, Floats]:
        n = len(self.columns.grid.values)
        rows = np.arange(n) if n <= _MOST_ROWS else np.random.default_rng(0).choice(n, _MOST_ROWS, replace=False)
        scores = self._scores(rows, None)
        if self.groups is not None:
            codes = np.unique(self.groups[rows], return_inverse=True)[1]
            scores -= (_sums(scores, codes) / np.bincount(codes)[:, None])[codes]
        return rows, scores

    def _scores(self, rows: Indices, but: Factor | None) -> Floats:
        """Return standardised midranks, with 0 for a missing cell."""
        measured = [at for at in self.measured if but is None or at != but.at]
        scores = np.zeros((len(rows), len(measured)))
        for place, at in enumerate(measured):
            values = self.columns.grid.values[rows, at]
            _, codes, counts = np.unique(values[known := np.isfinite(values)], return_inverse=True, return_counts=True)
            scores[known, place] = (counts.cumsum() - counts / 2 - len(codes) / 2)[codes]
        return scores / (scores.std(axis=0) + 1e-12)


def one_axis(year: Factor, part: Factor) -> Floats | None:
    """Count quarters, months or weeks on through the years. None for any other pair."""
    if not year.is_year or part.levels[-1] not in _PARTS_OF_A_YEAR:
        return None
    return (year.times - year.levels[0]) * min(part.levels[-1], 52) + np.minimum(part.times, 52.5)


def _factor(columns: Columns, at: int, named_as_time: bool) -> Factor | None:
    cells = columns.cells(at)
    if is_text := cells.has_words or cells.declared is not None:
        coded = Coded.of(cells, len(cells))
        assert coded is not None
        codes = np.where(coded.positions < 0, len(coded.levels), coded.positions).astype(np.int64)
        known, named_as_time = coded.known, named_as_time or are_months(coded.levels)
    else:
        values = cells.values
        known = int(np.isfinite(values).sum())
        if not known or (values > np.floor(values)).any() or np.nanmax(np.abs(values)) > _LARGEST_WHOLE:
            return None
        values = np.nan_to_num(values - np.nanmin(values), nan=np.nanmax(values) - np.nanmin(values) + 1)
        if values.max() < 10 * len(values):  # Counting is much faster than sorting.
            codes = (np.cumsum(np.bincount(steps := values.astype(np.int64)) > 0) - 1)[steps]
        else:
            codes = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(codes)[: None if known == len(codes) else -1]
    if known < _LEAST_KNOWN * len(codes) or len(sizes) < 2:
        return None
    return Factor(at, codes, sizes, Stamps.of(cells, words=True), is_text, named_as_time)


def _lies_within(unit: Factor, classes: Indices) -> bool:
    return bool(classes_of(unit.codes, classes).max() == unit.codes.max())


def _whole_classes(classes: Indices, most: int = _MOST_ROWS) -> Indices:
    """Return the rows of as many of the first classes as make a sample."""
    return np.flatnonzero(classes <= np.bincount(classes).cumsum().searchsorted(most))[: 2 * _MOST_ROWS]


def _telling_apart(classes: Indices, rows: Indices, factors: Sequence[Factor]) -> list[Factor]:
    """Return the factors in which no two of these rows of a class agree, but for a few that were entered twice."""
    sizes, found = np.bincount(classes), []
    pairs, most = sizes @ (sizes - 1) / 2, sizes @ sizes / len(rows) * (1 - _MOST_SHARED)
    for each in factors:
        if len(each.sizes) >= most and (expected := pairs * each.agreement) >= _LEAST_COINCIDENCES:
            cells = np.sort(classes * (len(each.sizes) + 1) + each.codes[rows])
            allowed = _MOST_SHARED * min(float(expected) - _LEAST_COINCIDENCES, len(rows))
            if np.count_nonzero(cells[1:] == cells[:-1]) <= allowed:
                found.append(each)
    return found


def _sums(scores: Floats, codes: Indices) -> Floats:
    order = np.argsort(codes, kind="stable")
    return np.add.reduceat(scores[order], np.flatnonzero(np.diff(codes[order], prepend=-1)))


def _analysis_of_variance(scores: Floats, codes: Indices) -> tuple[float, float]:
    sizes = np.unique(codes, return_counts=True)[1]
    (n, p), k = scores.shape, len(sizes)
    if not p or not 1 < k < n:
        return 0.0, 0.0
    means = _sums(scores, codes) / np.sqrt(sizes)[:, None]
    between = np.square(means).sum(axis=0)
    within = (np.square(scores).sum(axis=0) - between) / (n - k)
    excess = between / (k - 1) - within
    correlation = float(np.median(excess / (excess + within * (n - sizes @ sizes / n) / (k - 1) + 1e-12)))
    error = np.sqrt(2 / (k - 1) + 2 / (n - k)) / np.sqrt(min(p, 4))
    alike = np.median(excess / (within + 1e-12)) > _DEVIATE * error and p > 1
    places, degree = (sizes.cumsum() - sizes / 2) / n - 0.5, 3 if k > FEW_LEVELS else 1
    curve = np.linalg.qr(np.vander(places, degree + 1) * np.sqrt(sizes)[:, None])[0]
    smooth = np.square(curve.T @ means).sum(axis=0)
    beyond_chance = smooth - degree * (between - smooth) / max(k - 1 - degree, 1)
    share = beyond_chance.sum() / max((k - 1) * excess.clip(0).sum(), (k - 1) * within.mean(), 1e-12)
    return correlation * bool(alike and (correlation > _LEAST_LIKENESS or k <= FEW_LEVELS)), float(share)
