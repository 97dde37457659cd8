"""Where each row lies in time, and which rows have all their predecessors."""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.data.succession import DAY, LONGEST_STEP, steps_between, time_order

FAR = 1_000
"""The ticks across a night or a change of subject, which is more than any lag reaches."""


@dataclass(frozen=True)
class Timeline:
    """Rows in the order of time."""

    rows: Indices
    """Each one's place in the table."""
    subjects: Indices
    """They ascend. Rows without an id come last, and have -1."""
    ticks: Indices
    """A count of steps that also counts the missed ones."""
    steps: Floats
    """The time since the table's row before, in usual steps. It is infinite after a night or a change of subject."""
    elapsed: Floats
    """The time since the subject's first row, in any unit."""
    clock: Floats | None
    """The time of day, in any unit, if there are days."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, kept: Indices) -> "Timeline":
        clock = None if self.clock is None else self.clock[kept]
        return Timeline(
            self.rows[kept], self.subjects[kept], self.ticks[kept], self.steps[kept], self.elapsed[kept], clock
        )

    def complete(self, lags: int) -> Indices:
        """Return the rows that follow this many others with no night, missed step or change of subject between."""
        return lags + np.flatnonzero(self.ticks[lags:] - self.ticks[:-lags] == lags)


def timeline_of(rows: Rows, lines: Indices | None = None) -> Timeline:
    """The rows are the whole table, since an empty one can be all that marks a missed step.

    A file's empty rows show only in the `lines` of the others.
    """
    order = time_order(rows)
    subject, day, time = (
        None if (column := rows.first(role)) is None else column.values[order] for role in ("subject", "day", "time")
    )
    steps = np.append(np.inf, steps_between(rows, order))
    if time is None and lines is not None:
        apart = np.diff(lines, prepend=lines[0])
        steps = steps * np.maximum(apart / max(apart[1:].min(), 1), 1)[order]
    missed = np.rint(steps.clip(2, FAR))
    ticks = np.where(steps == 0, FAR, np.where(steps <= LONGEST_STEP, 1, missed)).astype(np.int64).cumsum()
    subjects = np.zeros(len(order), np.int64) if subject is None else np.nan_to_num(subject, nan=-1).astype(np.int64)
    clock = _clock(day, time)
    moments = next((values for values in (day, time) if values is not None), np.arange(len(order), dtype=np.float64))
    if day is not None and clock is not None:
        moments = day + (clock - np.nanmin(clock)) / (np.nanmax(clock) - np.nanmin(clock))
    starts = np.flatnonzero(np.diff(subjects, prepend=-2))
    elapsed = moments - np.fmin.reduceat(moments, starts).repeat(np.diff(starts, append=len(order)))
    return Timeline(order, subjects, ticks, steps, elapsed, clock)


def _clock(day: Floats | None, time: Floats | None) -> Floats | None:
    """Clock times are in seconds, and the numbers of beeps are too small to be changed by wrapping at a day."""
    if time is None or np.isnan(time).all():
        return None
    clock = time % DAY
    has_days = day is not None or np.nanmax(time) - np.nanmin(time) > 2 * DAY
    return clock if has_days and np.nanmax(clock) > np.nanmin(clock) else None
