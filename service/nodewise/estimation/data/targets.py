"""Which nodes are regressed when only the edges of a few targets are wanted. The method is our own.

Either end can select an edge, so besides the targets we regress the nodes that they select and the nodes that could
select them: their strongest correlates. Each of those regressions is exact, over all predictors.
"""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from nodewise.arrays import Mask
from nodewise.estimation.data.gram import Gram
from nodewise.estimation.design import Design
from nodewise.estimation.graph.edges import Edges

MOST_NODES_FITTED_WHOLE = 1_000
"""Up to here the whole fit takes a moment, and the targets get exactly the edges that it gives them."""

_LEAST_CORRELATES = 20  # of each target are regressed, since they could select it
_TARGETS_AT_ONCE = 64


def spares_nodes(design: Design, p: int) -> bool:
    """Say whether some nodes need no regression. A target that is one of few predictors can be selected by any."""
    if design.targets is None or p <= MOST_NODES_FITTED_WHOLE or 10 * np.count_nonzero(design.targets) > p:
        return False
    return design.predictors is None or not (design.targets & design.predictors).any()


def share_regressed(targets: int, p: int) -> float:
    """Forecast the work that is left, generously, as a share of the whole fit's."""
    return 1.0 if p <= MOST_NODES_FITTED_WHOLE else min(5 * _LEAST_CORRELATES * targets / p, 1.0)


def around_targets(design: Design, gram: Gram, usable: Mask, n: float, found: Edges | None = None) -> Design:
    """Add the targets, their neighbours in `found`, and their correlates beyond chance to the responses.

    A target has room for twice as many correlates as it has neighbours, so that a hub's list can grow.
    """
    assert design.targets is not None
    responses = design.targets.copy() if design.responses is None else design.responses.copy()
    room = np.full(gram.size, _LEAST_CORRELATES)
    if design.known is not None:
        responses[design.known[design.targets[design.known[:, 0]], 1]] = True
    if found is not None:
        responses[found.sources] = responses[found.targets] = True
        room = np.maximum(room, 2 * found.degrees)
    by_chance = np.tanh(-NormalDist().inv_cdf(0.5 / gram.size) / np.sqrt(max(n - 3, 1)))
    targets, offered = np.flatnonzero(design.targets & usable), design.offered(usable)
    if found is not None:
        targets = targets[room[targets] > _LEAST_CORRELATES]
    for start in range(0, len(targets), _TARGETS_AT_ONCE):
        some = targets[start : start + _TARGETS_AT_ONCE]
        for target, sizes in zip(some, np.abs(gram.rows(some)) * offered, strict=True):
            correlates = np.flatnonzero(sizes > by_chance)
            responses[correlates[np.argsort(-sizes[correlates], kind="stable")[: room[target] + 1]]] = True
    return replace(design, responses=responses)
