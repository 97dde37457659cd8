"""How much likelier than average each candidate is to be an edge, judged by the graph's own shape.

The bonus is twice the log of that ratio, which is on a chi-square's scale. Both effects are estimated
from the graph so far and vanish where it does not show them:

- hubs: degrees are gamma-Poisson, so a node's rate is (degree + kappa) / (mean degree + kappa);
- triangles: pairs that share a neighbour have a density of their own, if it is the higher.
"""

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.compiled import kernel
from nodewise.estimation.tuning.auto.candidates import Candidates

_LEAST_KAPPA = 0.5
_PRIOR_OPEN_TRIANGLES = 10.0


def structural_bonus(candidates: Candidates, graph: Mask, nodes: int) -> Floats:
    degrees, near, near_pairs = _shape(candidates.indptr, candidates.partners, candidates.pairs, graph)
    return _bonus(candidates.sources, candidates.targets, graph, degrees, near, near_pairs, nodes)


@kernel
def _shape(indptr: Indices, partners: Indices, pairs: Indices, graph: Mask) -> tuple[Indices, Mask, int]:
    """The degrees, which candidates share a neighbour, and how many of all pairs do."""
    p = len(indptr) - 1
    degrees, neighbours = np.zeros(p, np.int64), np.empty(len(partners), np.int64)
    for node in range(p):
        for place in range(indptr[node], indptr[node + 1]):
            if graph[pairs[place]]:
                neighbours[indptr[node] + degrees[node]] = partners[place]
                degrees[node] += 1
    near, reached_from, near_pairs = np.zeros(len(graph), np.bool_), np.full(p, -1), 0
    for node in range(p):
        for middle in neighbours[indptr[node] : indptr[node] + degrees[node]]:
            for other in neighbours[indptr[middle] : indptr[middle] + degrees[middle]]:
                near_pairs += other > node and reached_from[other] != node
                reached_from[other] = node
        for place in range(indptr[node], indptr[node + 1]):
            near[pairs[place]] = reached_from[partners[place]] == node
    return degrees, near, near_pairs


@kernel
def _bonus(
    sources: Indices, targets: Indices, graph: Mask, degrees: Indices, near: Mask, near_pairs: int, nodes: int
) -> Floats:
    pairs, edges, closed, squares = nodes * (nodes - 1) / 2, 0, 0, 0.0
    for pair in range(len(graph)):
        edges += graph[pair]
        closed += graph[pair] and near[pair]
    for degree in degrees:
        squares += degree * degree
    mean, density = 2 * edges / nodes, (edges + 0.5) / (pairs + 1)
    kappa = max(mean * mean / max(squares / nodes - mean * mean - mean, 1e-9), _LEAST_KAPPA)
    near_density = (closed + _PRIOR_OPEN_TRIANGLES * density) / (near_pairs + _PRIOR_OPEN_TRIANGLES)
    far_density = (edges - closed + 0.5) / (pairs - near_pairs + 1)
    clustered = near_density > far_density
    bonus = np.empty(len(graph))
    for pair in range(len(graph)):
        # A pair's own edge is left out of its ends' degrees, or every edge would vouch for itself.
        rates = (degrees[sources[pair]] - graph[pair] + kappa) * (degrees[targets[pair]] - graph[pair] + kappa)
        chance = (far_density if clustered else density) * rates / (mean + kappa) ** 2
        if clustered and near[pair]:
            chance = near_density
        bonus[pair] = 2 * np.log(min(chance, max(density, 0.5)) / density)
    return bonus
