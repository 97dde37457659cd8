"""What the terminal shows of each analysis's result: lines of text, and tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nodewise.findings import counted

Result = Mapping[str, Any]


@dataclass(frozen=True)
class Listing:
    title: str
    rows: Sequence[Result]
    fields: str
    """Separated by spaces. Those that the rows lack are left out."""


Parts = Iterator[str | Listing]


def _fit(result: Result) -> Parts:
    yield result["tuning"]["summary"]
    title = f"Edges of the {result['settings']['rule'].upper()} graph; weights are partial correlations"
    yield Listing(title, result["edges"], "source target weight mutual")
    nodes = sorted(result["nodes"], key=lambda node: -node["strength"])
    fields = "name degree strength expected_influence predictability closeness betweenness community"
    yield Listing("Nodes, strongest first", nodes, fields)
    if "path" in result:
        yield Listing("Edges along the penalties", result["path"], "penalty edges_and edges_or")


def _path(result: Result) -> Parts:
    steps = [{**step, "gained": len(step["gained"]), "lost": len(step["lost"])} for step in result["steps"]]
    yield Listing("Steps", steps, "penalty edges_and edges_or gained lost")
    yield Listing("Edges, in the order in which they enter", result["edges"], "source target enters_or enters_and")


def _compare(result: Result) -> Parts:
    for name, method in result["methods"].items():
        if method["available"]:
            yield Listing(f"Edges of {name}", method["edges"], "source target weight q_value")
        else:
            yield f"{name} is unavailable: {method['reason']}"
    yield Listing("Overlaps", result["overlaps"], "first second shared only_first only_second jaccard")


def _inference(result: Result) -> Parts:
    fields = "source target partial_correlation interval p_value q_value"
    yield result["test"]["summary"]
    yield Listing(f"Edges at a false discovery rate of {result['settings']['fdr']:g}", result["edges"], fields)
    if result["pairs"]:
        yield Listing("Pairs asked for", result["pairs"], fields)


def _stability(result: Result) -> Parts:
    yield Listing("Edges", result["edges"], "source target weight interval frequency")
    yield Listing("Pairs that only subsamples select", result["unselected"], "source target frequency")
    yield Listing("Nodes", result["nodes"], "name strength strength_interval expected_influence closeness betweenness")
    found = [{"centrality": name, "coefficient": size} for name, size in result["stability_coefficients"].items()]
    if found:
        yield Listing("Stability coefficients; above 0.5 is good", found, "centrality coefficient")


def _difference(result: Result) -> Parts:
    yield Listing("Groups", result["groups"], "label n_samples edge_count strength")
    tests = [{"test": name, **result[name]} for name in ("structure", "strength")]
    yield Listing(f"Tests from {counted(result['permutations'], 'permutation')}", tests, "test statistic p_value")
    fields = "source target first_weight second_weight difference p_value"
    yield Listing("Edges, largest difference first; p-values are adjusted", result["edges"], fields)


def _simulate(result: Result) -> Parts:
    yield Listing("True edges", result["edges"], "source target weight")
    yield "The data itself is written by --output data.csv or --format json."


SUMMARIES: Mapping[str, Callable[[Result], Parts]] = {
    "fit": _fit,
    "path": _path,
    "compare": _compare,
    "inference": _inference,
    "stability": _stability,
    "difference": _difference,
    "simulate": _simulate,
}
