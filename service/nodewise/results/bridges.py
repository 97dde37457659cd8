"""The bridge centralities of a network whose nodes have groups."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from nodewise.estimation.network import Network, expected_graph
from nodewise.runtime.cancellation import check
from nodewise.schemas.fit import Node

_MOST_NODES_FOR_PATHS = 500


def with_bridges(
    nodes: Sequence[Node], network: Network, annotation: Mapping[str, Mapping[str, str]], centrality: bool
) -> list[Any]:
    """The nodes with their bridge centralities, if there are two groups or more."""
    labels = [annotation.get(node["name"], {}).get("group") for node in nodes]
    numbers = {label: number for number, label in enumerate(dict.fromkeys(filter(None, labels)))}
    if len(numbers) < 2:
        return list(nodes)
    from nodewise.estimation.graph.bridge import bridge_influences, bridge_paths

    groups = np.array([numbers[label] if label else -1 for label in labels])
    edges, sizes = expected_graph(network)
    weights = edges.symmetric(sizes)
    measures = [*bridge_influences(weights, groups)]
    if centrality or len(nodes) <= _MOST_NODES_FOR_PATHS:
        measures += bridge_paths(weights, groups, check)
    fields = ("strength", "expected_influence", "expected_influence_2", "closeness", "betweenness")
    return [
        {**node, **{f"bridge_{field}": value if label else None for field, value in zip(fields, values, strict=False)}}
        for node, label, values in zip(nodes, labels, np.transpose(measures).tolist(), strict=True)
    ]
