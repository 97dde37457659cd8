"""How far the graph depends on the penalty, and on the choice between the AND and OR rules."""

from collections.abc import Sequence

import numpy as np

from nodewise.arrays import Indices
from nodewise.diagnostics.case import Case, Verdict, worst_first
from nodewise.estimation.graph.edges import graph_of
from nodewise.estimation.network import Network
from nodewise.estimation.pairs import ends_of
from nodewise.findings import Finding, listed
from nodewise.runtime.pool import Pool
from nodewise.schemas.diagnostics import OneSided, Rules, Sensitivity, Variation
from nodewise.schemas.result import Pair

_STRICTER, _LOOSER = 1.25, 0.8
_MOST_LISTED = 1_000
_LEAST_CHANGES = 5
_LEAST_JACCARD = 0.45
_LEAST_ONE_SIDED = 5


def sensitivity(case: Case) -> Verdict:
    network, names = case.network, case.names
    if not network.choice.penalties.any():
        return Verdict()
    reported = network.edges.keys
    stricter, looser = _varied_graphs(network, case.pool.part(0.0, 0.3))
    changes = [(_without(graph, reported), _without(reported, graph)) for graph in (stricter, looser)]
    figures: Sensitivity = {
        "varied": "penalty" if network.choice.edge_cost is None else "edge_cost",
        "looser": _variation(_LOOSER, len(looser), *changes[1], names),
        "stricter": _variation(_STRICTER, len(stricter), *changes[0], names),
    }
    lost, gained = len(changes[0][1]), len(changes[1][0])
    # A looser penalty always lets in some noise, so what it adds must rival the graph itself to count.
    fragile = lost >= max(len(reported) / 3, _LEAST_CHANGES) or gained >= max(len(reported), _LEAST_CHANGES)
    if not fragile or not len(reported):
        return Verdict({"sensitivity": figures})
    counts = np.bincount(np.concatenate(ends_of(np.concatenate([changes[0][1], changes[1][0]]), len(names))))
    nodes = case.named(worst_first(counts > 0, counts))
    setting = "penalty" if figures["varied"] == "penalty" else "cost of an edge"
    message = (
        f"The graph depends on the exact tuning: {lost:,} of its {len(reported):,} edges go at {_STRICTER} times the "
        f"{setting}, and {gained:,} more come at {_LOOSER} times, most of them at {listed(nodes)}. Rely on the edges "
        "that stay; the path and stability analyses show which those are."
    )
    finding = Finding(code="penalty_sensitivity", severity="info", message=message, nodes=nodes)
    return Verdict({"sensitivity": figures}, finding)


def _varied_graphs(network: Network, pool: Pool) -> list[Indices]:
    choice, factors = network.choice, (_STRICTER, _LOOSER)
    if choice.graph_at_cost is not None:
        return [choice.graph_at_cost(factor, network.rule) for factor in factors]
    fits = network.model.path(np.array([choice.varied(factor) for factor in factors]), pool)
    return [graph_of(fit.coefficients, network.sample.design).under(network.rule).keys for fit in fits]


def _without(keys: Indices, others: Indices) -> Indices:
    """Both are ascending."""
    return keys[others.take(others.searchsorted(keys), mode="clip") != keys] if len(others) else keys


def _variation(factor: float, edges: int, gained: Indices, lost: Indices, names: Sequence[str]) -> Variation:
    def pairs(keys: Indices) -> list[Pair]:
        ends = zip(*ends_of(keys[:_MOST_LISTED], len(names)), strict=True)
        return [{"source": names[source], "target": names[target]} for source, target in ends]

    return {
        "factor": factor,
        "edges": edges,
        "edges_gained": len(gained),
        "edges_lost": len(lost),
        "gained": pairs(gained),
        "lost": pairs(lost),
    }


def rules(case: Case) -> Verdict:
    selected, names = case.network.selected, case.names
    lone = selected.where(~selected.mutual)
    either, both = len(selected.sources), len(selected.sources) - len(lone.sources)
    one_sided: list[OneSided] = [
        {"source": names[source], "target": names[target], "selected_by": names[source if forward else target]}
        for source, target, forward in zip(
            lone.sources.tolist(), lone.targets.tolist(), lone.forward.tolist(), strict=True
        )
    ]
    jaccard = both / either if either else 1.0
    figures = {"rules": Rules(edges_and=both, edges_or=either, jaccard=jaccard, one_sided=one_sided)}
    if jaccard >= _LEAST_JACCARD or len(one_sided) < _LEAST_ONE_SIDED:
        return Verdict(figures)
    counts = lone.node_sums(np.ones(len(one_sided)))
    nodes = case.named(worst_first(counts > 0, counts))
    other = "rule=and keeps only the rest" if case.network.rule == "or" else "rule=or lists them too"
    message = (
        f"Of the {either:,} pairs that a regression selects, {len(one_sided):,} are selected from one side only, most "
        f"of them at {listed(nodes)}. Weak links, hubs and strongly correlated columns cause this. Treat those edges "
        f"as tentative: {other}, and the stability analysis shows which survive resampling."
    )
    return Verdict(figures, Finding(code="rule_disagreement", severity="info", message=message, nodes=nodes))
