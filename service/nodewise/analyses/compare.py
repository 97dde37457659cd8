"""The nodewise lasso beside the graphical lasso and least squares."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from nodewise.analyses.fit import check_network
from nodewise.arrays import Floats, Indices
from nodewise.declaration import Analysis, Digest, Listing
from nodewise.diagnostics.checks.convergence import convergence_findings
from nodewise.diagnostics.report import fit_findings
from nodewise.errors import InputError
from nodewise.estimation import glasso
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.forecast import BYTES_PER_COEFFICIENT
from nodewise.estimation.inference.fdr import benjamini_hochberg
from nodewise.estimation.inference.pair_test import exact_test
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.network import Network, estimate_without_combinations
from nodewise.estimation.pairs import ends_of
from nodewise.estimation.selection.choice import TuningRule
from nodewise.exports import JSON, AnyResult, csv
from nodewise.findings import Finding, listed, warnings_first
from nodewise.limits import check_limit
from nodewise.preparation.prepared import prepare
from nodewise.preparation.requirements import check_coefficients, network_cost, shape_of, tuning_of
from nodewise.preparation.stakes import checked
from nodewise.results.presentation import edge_list, named, pair_names, records, tuning_curve, tuning_report
from nodewise.runtime.context import Context, Cost
from nodewise.runtime.pool import Pool
from nodewise.schemas.compare import (
    CompareOptions,
    CompareResult,
    GlassoMethod,
    Graph,
    NodewiseMethod,
    OlsMethod,
    Overlap,
)
from nodewise.schemas.result import TuningReport
from nodewise.tables.table import Table

Graphs = dict[Graph, Indices]
"""The keys of each graph's edges."""


def compare(table: Table, options: CompareOptions, context: Context) -> CompareResult:
    tuning = tuning_of(options, context.limits)
    prepared = prepare(table, options, context.part(0.0, 0.05))
    names = table.names
    nodewise, own, findings, model = _nodewise(prepared.model, tuning, names, options, context.part(0.05, 0.15))
    ols, tested = _ols(model.sample, names, options.fdr, context.part(0.15, 0.2))
    graphical, penalised = _glasso(model.sample, names, options, context.pool.part(0.2, 1.0))
    about_data, preparation = checked(prepared.with_model(model), None, context)
    context.pool.report(1.0)
    return {
        **prepared.result(preparation),
        "methods": {"nodewise": nodewise, "glasso": graphical, "ols": ols},
        "overlaps": _overlaps(own | penalised | tested),
        "diagnostics": {"findings": warnings_first(about_data + findings)},
    }


def _nodewise(
    model: NodeModel, tuning: TuningRule, names: Sequence[str], options: CompareOptions, context: Context
) -> tuple[NodewiseMethod, Graphs, list[Finding], NodeModel]:
    """Also return the model whose sample serves the other methods, without the combinations that this one reveals."""
    try:
        network = _converged(estimate_without_combinations(model, tuning, options.rule, context.pool), names)
    except InputError as error:
        if error.faults:  # a wrong option, which is the request's fault and not the method's
            raise
        return {"available": False, "reason": str(error)}, {}, [], model
    check_coefficients(network, context.limits)
    method: NodewiseMethod = {
        "available": True,
        "edges": edge_list(network, names),
        "tuning": tuning_report(network, options.resolved_tuning),
    }
    graphs: Graphs = {"nodewise_or": network.selected.keys, "nodewise_and": network.selected.under("and").keys}
    return method, graphs, fit_findings(network, names), network.model


def _converged(network: Network, names: Sequence[str]) -> Network:
    if failures := convergence_findings(network.lasso.violations, names):
        raise InputError(failures[0]["message"])
    return network


def _check_numbers(sample: Sample, names: Sequence[str]) -> None:
    if categorical := named(np.flatnonzero(sample.categorical & sample.usable), names):
        raise InputError(f"It needs columns of numbers, and the categories of {listed(categorical)} have no order.")


def _glasso(sample: Sample, names: Sequence[str], options: CompareOptions, pool: Pool) -> tuple[GlassoMethod, Graphs]:
    penalty, gamma = options.glasso_penalty, options.glasso_gamma
    try:
        _check_numbers(sample, names)
        fit, curve = (
            glasso.by_ebic(sample, gamma, pool) if penalty is None else (glasso.at_penalty(sample, penalty, pool), None)
        )
    except InputError as error:
        return {"available": False, "reason": str(error)}, {}
    report: TuningReport = {
        "rule": "fixed",
        "penalty": fit.penalty,
        "method": "The penalty was set by hand.",
        "summary": "The penalty was given.",
        "evidence": {"ebic": fit.ebic(sample, gamma)},
    }
    if curve is not None:
        report["rule"] = "ebic"
        report["method"] = "The penalty was chosen by the extended BIC (Foygel and Drton 2010)."
        report["summary"] = f"The penalty minimises the extended BIC of the whole graph, with gamma {gamma:g}."
        if not len(fit.keys):
            report["summary"] += " It prefers no edges, as it often does with few rows; glasso_penalty overrides it."
        report["curve"] = tuning_curve(curve)
    shown = sample.design.reports(*ends_of(fit.keys, sample.p))
    edges = records(_strongest_first(fit.keys[shown], {"weight": fit.weights[shown]}, names))
    return {"available": True, "edges": edges, "tuning": report}, {"glasso": fit.keys[shown]}


def _ols(sample: Sample, names: Sequence[str], fdr: float, context: Context) -> tuple[OlsMethod, Graphs]:
    limits = context.limits
    try:
        _check_numbers(sample, names)
        if sample.independent:
            check_limit("The number of nodes in a dense inverse", sample.nodes, limits.max_matrix_nodes)
        no_pairs = np.empty(0, np.int64)
        found = benjamini_hochberg(
            exact_test(sample), sample, fdr, no_pairs, limits.max_coefficients // 2, context.pool
        ).edges
    except InputError as error:
        return {"available": False, "reason": str(error)}, {}
    columns = {"weight": found.estimates, "p_value": found.p_values, "q_value": found.q_values}
    return {"available": True, "edges": records(_strongest_first(found.keys, columns, names))}, {"ols": found.keys}


def _strongest_first(keys: Indices, columns: dict[str, Floats], names: Sequence[str]) -> dict[str, object]:
    order = np.lexsort((keys, -np.abs(columns["weight"])))
    return {**pair_names(keys[order], names), **{name: column[order] for name, column in columns.items()}}


def _overlaps(graphs: Graphs) -> list[Overlap]:
    overlaps: list[Overlap] = []
    for (first, one), (second, other) in combinations(graphs.items(), 2):
        shared = len(np.intersect1d(one, other, assume_unique=True))
        either = len(one) + len(other) - shared
        overlaps.append(
            {
                "first": first,
                "second": second,
                "shared": shared,
                "only_first": len(one) - shared,
                "only_second": len(other) - shared,
                "jaccard": shared / either if either else 1.0,
            }
        )
    return overlaps


def _cost(table: Table, options: CompareOptions) -> Cost:
    shape = shape_of(table, options)
    n, p = shape.n, shape.p
    fit = network_cost(shape, options)
    block, inverted = min(p, glasso.MOST_NODES), min(p, 2_000) * (n > p)
    penalty = options.glasso_penalty
    degree = min(shape.support_at(2.5 / n**0.5 if penalty is None else penalty), block)
    seconds = (10 if penalty is None else 1) * (block * 1e-5 + block**3 * 3e-10)
    return Cost(
        int(fit.memory + 2_000_000 + 100 * block**2 + 80 * inverted**2 + p * degree * BYTES_PER_COEFFICIENT),
        fit.seconds + min(seconds, glasso.MOST_SECONDS) + inverted**2 * (3e-7 + inverted * 1e-10),
    )


def _digest(result: AnyResult) -> Digest:
    for name, method in result["methods"].items():
        if method["available"]:
            yield Listing(f"Edges of {name}", method["edges"], "source target weight q_value")
        else:
            yield f"{name} is unavailable: {method['reason']}"
    yield Listing("Overlaps", result["overlaps"], "first second shared only_first only_second jaccard")


ANALYSIS = Analysis(
    name="compare",
    summary="Compare with the graphical lasso and least squares",
    description="Estimates the graph in three ways and counts where they agree. Edges that all three find owe "
    "little to the choice of method. A method that is undefined on the data, too large or not converged is reported "
    "as unavailable, with the reason, while the others still answer.",
    options=CompareOptions,
    result=CompareResult,
    run=compare,
    check=check_network,
    cost=_cost,
    digest=_digest,
    formats={"json": JSON, "csv": csv("compare")},
)
