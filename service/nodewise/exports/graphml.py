"""GraphML, for Gephi, igraph and networkx."""

import io

import networkx as nx

from nodewise.exports import AnyResult
from nodewise.exports.markup import xml_safe
from nodewise.exports.records import flat, nodes_of, sign_of, weight_of


def render(result: AnyResult) -> bytes:
    """`weight` is absolute, since these programs' layouts and path lengths break on negative weights."""
    graph = nx.Graph()
    safe = {name: xml_safe(name) for name in result["names"]}
    for node in nodes_of(result):
        name = safe[node["name"]]
        graph.add_node(name, **node | {"name": name, "label": name})
    for edge in map(flat, result["edges"]):
        ends, weight = (safe[edge.pop("source")], safe[edge.pop("target")]), weight_of(edge)
        graph.add_edge(*ends, **edge | {"weight": abs(weight), "partial_correlation": weight, "sign": sign_of(edge)})
    file = io.BytesIO()
    nx.write_graphml_xml(graph, file, named_key_ids=True)
    return file.getvalue()
