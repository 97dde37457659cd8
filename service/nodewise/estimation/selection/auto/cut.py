"""The probability from which a pair is an edge.

A pair raises the expected F1 if its probability is above half of the best F1 that can be expected (Lipton and others
2014). So the cut is lower where the evidence is faint, as in a short series, than where most edges are clear.
"""

import numpy as np

from nodewise.arrays import Floats

SHARE_OF_F1 = 0.6
"""F1 is flat around its best cut, so this share in place of a half costs next to none of it and spares false edges."""
CUT = 0.45
"""The cut where most edges are clear. Unless some pair reaches it the graph is empty, as that of noise should be."""
MOST_FALSE_SHARE = 0.3
"""The cut is raised until no greater share of the pairs above it is expected to be false."""


def cut_of(posterior: Floats) -> float:
    if posterior.max(initial=0.0) < CUT:
        return CUT
    falling = np.sort(posterior)[::-1]
    found, counts = falling.cumsum(), np.arange(1, len(falling) + 1)
    cut = min(SHARE_OF_F1 * float((2 * found / (counts + found[-1])).max()), CUT)
    kept = int(np.count_nonzero(found >= (1 - MOST_FALSE_SHARE) * counts))
    if kept == len(falling) or falling[kept] < cut:
        return cut
    return float(falling[kept - 1 : kept + 1].mean()) if kept else 1 - MOST_FALSE_SHARE
