from itertools import combinations
from xml.etree import ElementTree

import networkx as nx
import pytest

from tests.exports.results import exported, graph_result, run

GRAPHS = {
    "pair": nx.path_graph(2),
    "empty": nx.empty_graph(30),
    "star": nx.star_graph(120),
    "complete": nx.complete_graph(40),
    "scattered": nx.gnm_random_graph(150, 100, seed=0),
}


def drawing(result, analysis="fit"):
    return ElementTree.fromstring(exported(result, "svg", analysis))


def group(svg, name):
    return svg.find(f".//*[@class='{name}']")


def caption(svg):
    return " ".join(text.text for text in group(svg, "legend").findall("{*}text"))


def test_colour_shows_sign_width_shows_size_and_dashes_one_side():
    result = run("fit", penalty=0.05)
    lines = list(group(drawing(result), "edges"))[::-1]
    assert not all(edge["mutual"] for edge in result["edges"])
    for edge, line in zip(result["edges"], lines, strict=True):
        assert ("stroke-dasharray" not in line.attrib) == edge["mutual"]
        assert (line.get("stroke") == "#d55e00") == (edge["weight"] < 0)
    widths = [float(line.get("stroke-width")) for line in lines]
    assert widths == sorted(widths, reverse=True)
    assert widths[0] > 3 * widths[-1]


def test_names_stay_text(awkward):
    svg = drawing(awkward)
    labels = [node.find("{*}text").text for node in group(svg, "nodes")]
    assert labels == [name.replace("\x07", "\N{SYMBOL FOR BELL}") for name in awkward["names"]]
    assert svg.find(".//{*}script") is None


def test_a_long_name_is_cut_and_kept_whole_in_its_title():
    result = {"names": ["question " * 20 + "7", "b"], "edges": [], "settings": {}}
    title, _, label = group(drawing(result), "nodes")[0]
    assert (title.text, label.text) == (result["names"][0], "question questi…question 7")


@pytest.mark.parametrize("shape", GRAPHS)
def test_labels_lie_apart_and_inside_the_picture(shape):
    svg = drawing(graph_result(GRAPHS[shape]))
    rects = group(svg, "nodes").iterfind(".//{*}rect")
    boxes = [[float(rect.get(key)) for key in ("x", "y", "width", "height")] for rect in rects]
    assert len(boxes) == len(GRAPHS[shape])
    assert all(0 < x < float(svg.get("width")) - w and 0 < y < float(svg.get("height")) - h for x, y, w, h in boxes)
    for (x, y, w, h), (other_x, other_y, other_w, other_h) in combinations(boxes, 2):
        assert x + w < other_x or other_x + other_w < x or y + h < other_y or other_y + other_h < y
    assert "Only" not in caption(svg)


@pytest.mark.parametrize("graph", [nx.gnm_random_graph(5000, 8000, seed=0), nx.complete_graph(50)])
def test_a_large_graph_keeps_its_strongest_edge_and_says_what_is_drawn(graph):
    result = graph_result(graph)
    svg, strongest = drawing(result), max(result["edges"], key=lambda edge: abs(edge["weight"]))
    nodes, edges = group(svg, "nodes"), group(svg, "edges")
    assert "Only the strongest edges" in caption(svg)
    assert f"drawn: {len(nodes)} nodes and {len(edges):,} edges" in caption(svg)
    assert edges[-1][0].text.startswith(f"{strongest['source']} \N{EN DASH} {strongest['target']}")


@pytest.mark.parametrize("penalties", [None, [0.5, 0.1, 0.0], [0.2], [0.0], [1e-200, 1e200]])
def test_the_path_plot_is_to_scale_on_any_grid(penalties):
    result = run("path", penalties=penalties)
    dots = [(float(dot.get("cx")), float(dot.get("cy"))) for dot in group(drawing(result, "path"), "or")]
    counts = [step["edges_or"] for step in result["steps"]]
    assert [x for x, _ in dots] == sorted({x for x, _ in dots}, reverse=True)
    assert all(0 < x < 640 and 0 < y < 304 for x, y in dots)
    heights = [256 - y for _, y in dots]
    assert heights == pytest.approx([count * max(heights) / max(counts) for count in counts], abs=0.1)
