"""Where an analysis runs, within which limits, and at what cost."""

from dataclasses import dataclass, field

from nodewise.limits import DEFAULT_LIMITS, Limits
from nodewise.runtime.pool import Pool


@dataclass(frozen=True)
class Context:
    pool: Pool = field(default_factory=Pool)
    limits: Limits = DEFAULT_LIMITS

    def part(self, start: float, stop: float) -> "Context":
        """Return the context of a stage that spans `start` to `stop` of the progress."""
        return Context(self.pool.part(start, stop), self.limits)


@dataclass(frozen=True)
class Cost:
    """A rough forecast, made before the work starts, by which it is admitted."""

    memory: int
    """Peak bytes beyond the table itself, the reply included."""
    seconds: float
    """On one core."""
