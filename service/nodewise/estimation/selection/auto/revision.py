"""One round of changes to the graph.

Two neighbours that can stand in for each other both look needless while both are in, and both look
needed while both are out. So a pair changes only if it is the clearest change of its kind at the end
with fewer neighbours, which is the end that can tell best.
"""

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.runtime.compiled import kernel


@kernel
def revised(graph: Mask, margins: Floats, sources: Indices, targets: Indices, p: int) -> Mask:
    """`margins` are the candidates' probabilities less the cut."""
    degrees, best_out, worst_in = np.zeros(p, np.int64), np.zeros(p), np.zeros(p)
    for pair in range(len(graph)):
        for node in (sources[pair], targets[pair]):
            if graph[pair]:
                degrees[node] += 1
                worst_in[node] = min(worst_in[node], margins[pair])
            else:
                best_out[node] = max(best_out[node], margins[pair])
    result = np.empty(len(graph), np.bool_)
    for pair in range(len(graph)):
        node = sources[pair] if degrees[sources[pair]] <= degrees[targets[pair]] else targets[pair]
        margin = margins[pair]
        result[pair] = margin >= 0 or margin > worst_in[node] if graph[pair] else margin >= best_out[node]
    return result
