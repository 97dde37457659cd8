"""What an analysis is. Its route, job, command and Python function all follow from one declaration."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from nodewise.estimation.pool import Pool
from nodewise.limits import DEFAULT_LIMITS, Limits
from nodewise.schemas.base import Options
from nodewise.tables.table import Table

OptionsT = TypeVar("OptionsT", bound=Options)
ResultT = TypeVar("ResultT", bound=Mapping[str, Any])


@dataclass(frozen=True)
class Context:
    """Where an analysis runs, and within which limits."""

    pool: Pool = field(default_factory=Pool)
    limits: Limits = DEFAULT_LIMITS

    def part(self, start: float, stop: float) -> "Context":
        """For a stage that spans `start` to `stop` of the progress."""
        return Context(self.pool.part(start, stop), self.limits)


@dataclass(frozen=True)
class Cost:
    """A rough forecast, made before the work starts."""

    memory: int
    """Peak bytes beyond the table itself, the reply included."""
    seconds: float
    """On one core."""


@dataclass(frozen=True)
class Analysis(Generic[OptionsT, ResultT]):
    name: str
    summary: str
    description: str
    options: type[OptionsT]
    result: type[ResultT]
    run: Callable[[Table, OptionsT, Context], ResultT]
    cost: Callable[[int, int, OptionsT], Cost]
    """From the table's rows and columns, and the options."""
    example: Mapping[str, Any] = field(default_factory=dict)
    """Options that suit the example data."""
    takes_data: bool = True
    """If false, `run` is handed an empty table."""
