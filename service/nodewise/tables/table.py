"""The one shape that every input takes before it is analysed."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodewise.arrays import Floats, Indices
from nodewise.findings import Finding
from nodewise.schemas.reading import Reading


@dataclass(frozen=True)
class Groups:
    """Which of two groups each row belongs to: 0 or 1, and -1 where the label is missing."""

    labels: tuple[str, str]
    membership: Indices


@dataclass(frozen=True)
class Table:
    """At least two uniquely named numeric columns."""

    names: tuple[str, ...]
    values: Floats
    """n x p, in either memory order and perhaps read-only. NaN is missing; nothing is infinite."""
    reading: Reading
    n_samples: int | None = None
    """Set when `values` is a p x p correlation or covariance matrix of that many observations."""
    row_labels: Sequence[str] | None = None
    groups: Groups | None = None
    findings: tuple[Finding, ...] = ()
    complete: bool = False
    """True if `values` is known to have no missing cell. Tables from the readers always know."""

    def row_name(self, row: int) -> str:
        """How a message points at a row of `values`."""
        return ("" if self.row_labels is None else self.row_labels[row]) or f"row {row + 1}"
