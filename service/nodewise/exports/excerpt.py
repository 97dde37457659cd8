"""As much of a large graph as can be read in a picture."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from nodewise.exports.records import weight_of

MOST_NODES = 150
MOST_EDGES = 1000
_NODES_OF_A_PART = 60
_ALWAYS_DRAWN = 6

Edges = Sequence[Mapping[str, Any]]


def excerpt(names: Sequence[str], edges: Edges) -> tuple[Sequence[str], Edges]:
    """The strongest edges and the best-connected part.

    The strongest edges alone would show no structure: partial correlations are largest in isolated pairs.
    """
    ranked = sorted(edges, key=lambda edge: -abs(weight_of(edge)))
    if len(names) <= MOST_NODES or not edges:
        return names[:MOST_NODES], ranked[:MOST_EDGES]
    joined = {edge[end] for edge in edges for end in ("source", "target")}
    drawn = joined if len(joined) <= MOST_NODES else _part(ranked)
    among = [edge for edge in ranked if edge["source"] in drawn and edge["target"] in drawn]
    return [name for name in names if name in drawn], among[:MOST_EDGES]


def _part(ranked: Edges) -> set[str]:
    ends = (edge[end] for edge in ranked[:_ALWAYS_DRAWN] for end in ("source", "target"))
    drawn: set[str] = set()
    for name in chain(ends, _outwards(ranked)):
        drawn.add(name)
        if len(drawn) == _NODES_OF_A_PART:
            break
    return drawn


def _outwards(ranked: Edges) -> Iterator[str]:
    """Breadth first from the node with the most edges, then from the next that was not reached."""
    neighbours = defaultdict(list)
    for edge in ranked:
        neighbours[edge["source"]].append(edge["target"])
        neighbours[edge["target"]].append(edge["source"])
    for hub in sorted(neighbours, key=lambda name: -len(neighbours[name])):
        queue = [hub]
        for name in queue:
            yield name
            queue += neighbours.pop(name, ())
