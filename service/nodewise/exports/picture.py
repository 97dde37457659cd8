"""The network as SVG."""

import textwrap
from collections.abc import Sequence

import numpy as np

from nodewise.exports import AnyResult
from nodewise.exports.excerpt import Edges, excerpt
from nodewise.exports.layout import control_points, positions
from nodewise.exports.lettering import label_of, width_of
from nodewise.exports.markup import filled
from nodewise.exports.records import sign_of, weight_of
from nodewise.findings import counted

_LEAST_WIDTH = 600.0
_MARGIN = 20.0
_NODE_HEIGHT = 26.0
_COMMUNITY_TINTS = ("#cfe8f7", "#fde3b3", "#c5eadb", "#f1d5e5", "#faf5b4", "#dcd6f5", "#f5cfbd", "#dfe3e8")


def render(result: AnyResult) -> bytes:
    return picture(result).encode()


def picture(result: AnyResult) -> str:
    names, edges = excerpt(result["names"], result["edges"])
    place = {name: position for position, name in enumerate(names)}
    ends = np.array([(place[edge["source"]], place[edge["target"]]) for edge in edges], np.int64).reshape(-1, 2)
    weights = np.array([weight_of(edge) for edge in edges])
    labels = [label_of(name) for name in names]
    sizes = np.array([(max(width_of(label) + 14, _NODE_HEIGHT), _NODE_HEIGHT) for label in labels])
    centres = positions(sizes, ends, weights, _LEAST_WIDTH - 2 * _MARGIN)
    width, height = (centres + sizes / 2).max(axis=0) + 2 * _MARGIN
    centres += (_MARGIN + max(_LEAST_WIDTH - width, 0) / 2, _MARGIN)
    tints = _tints(result)
    shares = np.abs(weights) / (np.abs(weights).max(initial=0) or 1)
    curves = np.stack([centres[ends[:, 0]], control_points(centres, sizes, ends), centres[ends[:, 1]]], axis=1)
    return filled(
        "network.svg",
        width=max(width, _LEAST_WIDTH),
        height=height,
        nodes=zip(names, labels, centres, sizes, [tints.get(name, "#fff") for name in names], strict=True),
        # The strongest are drawn last, on top.
        edges=list(zip(edges, map(sign_of, edges), weights, shares, curves, strict=True))[::-1],
        strongest=np.abs(weights).max(initial=0),
        dense=len(edges) > 4 * len(names),
        one_sided=not all(edge.get("mutual", True) for edge in edges),
        caption=textwrap.wrap(_caption(result, names, edges, tinted=bool(tints)), 100),
    )


def _tints(result: AnyResult) -> dict[str, str]:
    nodes = [node for node in result.get("nodes", ()) if "community" in node and node["degree"]]
    tints = dict(enumerate(_COMMUNITY_TINTS))
    return {node["name"]: tints[node["community"]] for node in nodes if node["community"] in tints}


def _caption(result: AnyResult, names: Sequence[str], edges: Edges, tinted: bool) -> str:
    settings, parts = result["settings"], [counted(len(result["names"]), "node"), counted(len(result["edges"]), "edge")]
    if "rule" in settings:
        parts.append(f"{settings['rule'].upper()} rule")
    if "fdr" in settings:
        parts.append(f"false discovery rate {settings['fdr']:g}")
    parts.append(f"n = {result['n_samples']:,}" if "n_samples" in result else "the true graph")
    caption = ", ".join(parts) + "."
    if len(edges) < len(result["edges"]):
        part = " and the best-connected part" if len(names) < len(result["names"]) else ""
        caption += f" Only the strongest edges{part} are drawn: {len(names):,} nodes and {len(edges):,} edges."
    elif len(names) < len(result["names"]):
        caption += f" Not drawn: {counted(len(result['names']) - len(names), 'node')} without edges."
    return caption + tinted * " Node colours mark the largest communities."
