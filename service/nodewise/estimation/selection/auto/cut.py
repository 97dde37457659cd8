"""The probability from which a pair is an edge."""

import numpy as np

from nodewise.arrays import Floats

CUT = 0.45
"""A pair raises the expected F1 if its probability is above half of that F1 (Lipton and others 2014), which is about
0.9 where the cut matters."""
MOST_FALSE_SHARE = 0.25
"""The cut is raised until no greater share of the pairs above it is expected to be false."""


def cut_of(posterior: Floats) -> float:
    """Return the probability from which a pair is an edge."""
    falling = -np.sort(-posterior[posterior >= CUT])
    kept = np.count_nonzero(falling.cumsum() >= (1 - MOST_FALSE_SHARE) * np.arange(1, len(falling) + 1))
    if kept == len(falling):
        return CUT
    return float(falling[kept - 1 : kept + 1].mean()) if kept else 1 - MOST_FALSE_SHARE
