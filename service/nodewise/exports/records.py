"""The nodes and edges of any result that holds one graph, as flat records."""

from collections.abc import Mapping
from typing import Any

from nodewise.exports import AnyResult

Record = dict[str, Any]


def flat(record: Mapping[str, Any]) -> Record:
    """With each interval as `_low` and `_high`, and without nulls, since few formats have lists or nulls."""
    fields = {}
    for key, value in record.items():
        if key.endswith("interval"):
            fields[f"{key}_low"], fields[f"{key}_high"] = value
        elif value is not None:
            fields[key] = value
    return fields


def nodes_of(result: AnyResult) -> list[Record]:
    return [flat(node) for node in result["nodes"]] if "nodes" in result else [{"name": n} for n in result["names"]]


def weight_of(edge: Mapping[str, Any]) -> float:
    """The signed partial correlation, which a tested edge holds under that name."""
    return edge["weight"] if "weight" in edge else edge["partial_correlation"]


def sign_of(edge: Mapping[str, Any]) -> str:
    weight = weight_of(edge)
    return "positive" if weight > 0 else "negative" if weight < 0 else "zero"
