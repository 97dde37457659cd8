"""What a test answers for a rectangle of pairs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.sample import Sample

Places = tuple[Indices, ...]
"""Rows and columns within a block."""

LARGEST_CORRELATION = 1 - 1e-12


class TestedBlock(NamedTuple):
    """Entries that pair a node with itself mean nothing."""

    scores: Floats
    """|z|, where z is standard normal for a pair with no edge."""
    p_values: Floats
    estimates_at: Callable[[Places], tuple[Floats, Floats]]
    """Some pairs' partial correlations, and the standard errors of their Fisher transforms."""


class PairTest(Protocol):
    @property
    def seconds_per_pair(self) -> float: ...

    def block(self, rows: Indices, columns: Indices) -> TestedBlock:
        """Both list usable nodes, in ascending order."""


@dataclass(frozen=True)
class Testing:
    """The test that a model offers for its pairs."""

    test: PairTest
    method: Literal["exact", "nodewise"]
    summary: str
    sample: Sample
    """With any further columns set aside that turned out to be combinations of others."""
    widened_for: Indices | None = None
    """If the test allows for skew or heavy tails, the nodes that are furthest from Gaussian."""


def normal_score(correlations: Floats, freedom: Floats) -> Floats:
    """The normal deviate that matches a correlation's t test (Wallace 1959). Fisher's z overstates the far tail."""
    return np.copysign(np.sqrt(np.log1p(-(correlations**2)) * (0.5 - freedom)), correlations)


def normal_p_values(scores: Floats) -> Floats:
    from scipy.special import erfc

    return erfc(scores * np.sqrt(0.5))
