"""What the checks look at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nodewise.arrays import Floats, Indices
from nodewise.estimation.network import Network
from nodewise.estimation.pool import Pool


@dataclass(frozen=True)
class Subject:
    network: Network
    names: Sequence[str]
    original: Floats
    """The table's values, before rows were dropped or columns transformed."""
    kept: Indices | None
    """The table's row for each row of the sample; None if they are the same."""
    row_name: Callable[[int], str]
    """How a message points at one of the table's rows."""
    transform: str
    pool: Pool
