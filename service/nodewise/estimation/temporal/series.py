"""The rows in time, as the three networks take them."""

from collections.abc import Callable
from dataclasses import dataclass

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.data.sample import from_rows
from nodewise.estimation.design import Design
from nodewise.estimation.evidence.clustering import Units
from nodewise.estimation.models import model_of
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.temporal.indicators import Columns
from nodewise.estimation.temporal.levels import Levels
from nodewise.estimation.temporal.timeline import Timeline
from nodewise.runtime.pool import Pool

_MOST_SLOPES = 120

Mend = Callable[[Rows], Rows]
"""Takes the steps that a table needs once it has been made, such as that for its gaps."""


@dataclass(frozen=True)
class Series:
    """The rows that have all their predecessors."""

    columns: Columns
    """Of all the rows, in the order of time."""
    subjects: Indices
    """Of the same rows."""
    lags: int
    lagged: Rows
    """The columns at each lag, and then the responses, less their `levels`."""
    levels: Levels
    timeline: Timeline
    """Of the responses."""

    @property
    def units(self) -> Units:
        return Units.of(self.timeline.subjects)

    @property
    def by_lag(self) -> Floats:
        """`lagged` as rows x (lags + 1) x columns."""
        return self.lagged.values.reshape(len(self.lagged), self.lags + 1, -1)

    def carries(self, slopes: float) -> bool:
        """Tell whether a regression on all the lags has at most this many slopes, and is quick to solve."""
        return self.lags * len(self.columns) <= min(slopes, _MOST_SLOPES)


def model_for(rows: Rows, design: Design, pool: Pool) -> NodeModel:
    return model_of(from_rows(rows, design, pool.part(0.0, 0.3)), pool.silent())
