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


def cut_of(posterior: Floats) -> float:
    if posterior.max(initial=0.0) < CUT:
        return CUT
    found = np.sort(posterior)[::-1].cumsum()
    best_f1 = (2 * found / (np.arange(1, len(found) + 1) + found[-1])).max()
    return min(SHARE_OF_F1 * float(best_f1), CUT)
