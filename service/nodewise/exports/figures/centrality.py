"""Each node's centralities, with their intervals where the result has any."""

from collections.abc import Sequence

from nodewise.exports import AnyResult
from nodewise.exports.dot_plot import MOST_ROWS, Column, dot_plot
from nodewise.exports.figures import Figure
from nodewise.exports.lettering import labels_of

_CENTRALITIES = ("strength", "expected_influence", "closeness", "betweenness")


def figure(result: AnyResult) -> Figure:
    if "contemporaneous" in result:
        reading = "They measure how far a node predicts others, is predicted by them, and predicts itself."
        return _figure(result, "Centralities in time", ("out_strength", "in_strength", "loop"), reading)
    return _figure(result, "Centralities", _CENTRALITIES, "Check their stability before ranking nodes by them.")


def bridges(result: AnyResult) -> Figure:
    if "bridge_strength" not in result["nodes"][0]:
        return Figure("Bridge centralities", [], "This figure needs a node_sheet with at least two groups.")
    measures = [f"bridge_{name}" for name in _CENTRALITIES]
    return _figure(result, "Bridge centralities", measures, "Each counts only a node's ties to other groups.")


def _figure(result: AnyResult, title: str, measures: Sequence[str], reading: str) -> Figure:
    every = [node for node in result["nodes"] if node.get(measures[0]) is not None]
    nodes = sorted(every, key=lambda node: -node[measures[0]])[:MOST_ROWS]
    columns = [
        Column(
            measure.replace("_", " ").capitalize(),
            [node[measure] for node in nodes],
            [node.get(f"{measure}_interval") for node in nodes],
        )
        for measure in measures
        if measure in nodes[0]
    ]
    labels = [label.text for label in labels_of(result, [node["name"] for node in nodes]).values()]
    which = f"The first {len(nodes)} of {len(every):,} nodes" if len(nodes) < len(every) else "Nodes"
    sentences = [f"{which} in order of {columns[0].title.lower()}, with raw values.", reading]
    if any(columns[0].intervals):
        sentences[1] = f"Lines hold {100 * result['settings']['confidence']:g}% of the bootstrap values."
    return Figure(title, [dot_plot(labels, columns)], " ".join(sentences))
