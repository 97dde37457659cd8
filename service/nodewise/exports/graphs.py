"""The graphs that a result holds: one, or several on the same nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nodewise.exports import AnyResult
from nodewise.labels import cut, shortened

Edge = Mapping[str, Any]
Edges = Sequence[Edge]


NOT_CAUSING = "An arrow runs from earlier to later: it predicts, and predicting is not causing."
IN_TIME = {"temporal": "Temporal", "contemporaneous": "Contemporaneous", "between": "Between subjects"}
"""The networks of a temporal analysis, by their keys in its result."""

_LEVEL = 0.05
_LONGEST_GROUP, _LONGEST_CODE = 30, 5


@dataclass(frozen=True)
class Graph:
    edges: Edges
    title: str = ""
    directed: bool = False
    comparable: bool = True
    """Whether its weights are to be drawn to the same scale as those of the result's other graphs."""


def graphs_of(result: AnyResult) -> list[Graph]:
    """The first is the one that a format for a single graph holds."""
    if "contemporaneous" in result:
        found = {key: title for key, title in IN_TIME.items() if result.get(key) is not None}
        return [Graph(result[key], title, key == "temporal", comparable=False) for key, title in found.items()]
    return _of_groups(result) if "groups" in result else [Graph(result["edges"])]


def group_labels(result: AnyResult) -> list[str]:
    """A short label, such as 1, goes with the name of its column."""
    labels = shortened([group["label"] for group in result["groups"]], _LONGEST_GROUP)
    column = cut(result["settings"]["group"], _LONGEST_GROUP)
    return [f"{column} {label}" for label in labels] if max(map(len, labels)) <= _LONGEST_CODE else labels


def group_weights(edge: Edge) -> list[float]:
    return edge.get("weights") or [edge["first_weight"], edge["second_weight"]]


def _of_groups(result: AnyResult) -> list[Graph]:
    """Each group's edges, and then those that differ between the groups."""
    graphs = [
        Graph(
            [_weighted(edge, group_weights(edge)[place]) for edge in result["edges"] if _selected(edge)[place]],
            f"{label} (n = {group['n_samples']:,})",
        )
        for place, (label, group) in enumerate(zip(group_labels(result), result["groups"], strict=True))
    ]
    differing = [_weighted(edge, edge["difference"]) for edge in result["edges"] if edge["p_value"] <= _LEVEL]
    if len(graphs) > 2:
        return [*graphs, Graph([edge | {"signed": False} for edge in differing], f"Range, where p ≤ {_LEVEL}")]
    return [*graphs, Graph(differing, f"First less second, where p ≤ {_LEVEL}")]


def _selected(edge: Edge) -> list[bool]:
    return edge.get("selected") or [edge["selected_in"] != "second", edge["selected_in"] != "first"]


def _weighted(edge: Edge, weight: float) -> dict[str, Any]:
    return {"source": edge["source"], "target": edge["target"], "weight": weight, "signed": edge.get("signed", True)}
