"""How far edges and centralities survive resampling."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nodewise.analyses.fit import check_network, estimate_network
from nodewise.arrays import Floats, Indices
from nodewise.declaration import Analysis
from nodewise.diagnostics.report import fit_findings
from nodewise.errors import option_error
from nodewise.estimation import stability as resampled
from nodewise.estimation.forecast import BYTES_PER_COEFFICIENT, Shape, sample_cost
from nodewise.estimation.network import WORTH_LISTING, expected_graph
from nodewise.estimation.pairs import looked_up
from nodewise.estimation.resampling.intervals import MOST_COMPARED, Ordering
from nodewise.estimation.resampling.scheme import RowScheme
from nodewise.estimation.stability import CENTRALITIES, DROPS, Losses, Plan
from nodewise.exports import STABILITY_FORMATS, AnyResult
from nodewise.findings import Finding, warnings_first
from nodewise.limits import Limits, check_limit
from nodewise.preparation.requirements import check_coefficients, network_cost, shape_of, tuning_of
from nodewise.results.digest import Digest, Listing
from nodewise.results.presentation import edge_list, named, pair_names, records, resampled_by, tuning_report
from nodewise.runtime.context import Context
from nodewise.runtime.cost import Cost
from nodewise.runtime.pool import Pool, available_cpus
from nodewise.schemas.stability import (
    CaseDropStep,
    Differences,
    StabilityOptions,
    StabilityResult,
    StableNode,
    UnselectedPair,
)
from nodewise.tables.table import Table

_TOO_UNSTABLE = 0.25
_FITS_PER_BOOTSTRAP = 0.35


def stability(table: Table, options: StabilityOptions, context: Context) -> StabilityResult:
    names, pool, count = table.names, context.pool, options.replicates
    work = np.cumsum([1, count, _FITS_PER_BOOTSTRAP * count, options.case_drops])
    fitted, subsampled, bootstrapped, _ = (work / work[-1]).tolist()
    prepared, network = estimate_network(table, options, context.part(0.0, fitted))
    check_coefficients(network, context.limits)
    model, tuning = (
        resampled.with_redundant_columns_isolated(network.model, pool.silent()),
        tuning_of(options, context.limits),
    )
    seconds = _seconds_per_fit(shape_of(table, options), options)
    plan = Plan(model, RowScheme.of(model.sample.rows), tuning, options.rule, options.centrality, options.seed, seconds)
    full = resampled.centralities(*expected_graph(network), plan, pool.silent())
    retuned = resampled.subsample(plan, full, count, options.confidence, pool.part(fitted, subsampled))
    drawn = resampled.bootstrap(plan, network, full, count, options.confidence, pool.part(subsampled, bootstrapped))
    keys, shares, subsamples, bootstraps = retuned.keys, retuned.frequencies, retuned.losses, drawn.losses
    coefficients, steps, drops = _case_dropping(plan, full, options.case_drops, pool.part(bootstrapped, 1.0))
    failed = max(subsamples.degenerate, bootstraps.degenerate) / count
    findings = [
        *prepared.checked(network, pool.silent()),
        *fit_findings(network, names),
        *_size_findings(coefficients, failed),
    ]
    return {
        **prepared.result(),
        "tuning": tuning_report(network, options.resolved_tuning),
        "edges": edge_list(
            network, names, frequency=looked_up(network.edges.keys, keys, shares), interval=drawn.of_edges
        ),
        "unselected": _unselected(keys, shares, network.edges.keys, names),
        "nodes": _nodes(full, drawn.of_nodes, names),
        "stability_coefficients": coefficients,
        "case_drops": steps,
        "differences": _differences(drawn.ordering, retuned.orderings, names),
        "resampled_by": resampled_by(model.sample.rows),
        "degenerate": {
            "subsamples": subsamples.degenerate,
            "bootstraps": bootstraps.degenerate,
            "case_drops": drops.degenerate,
            "lost_columns": subsamples.with_lost_columns + bootstraps.with_lost_columns + drops.with_lost_columns,
        },
        "diagnostics": {"findings": warnings_first(findings)},
    }


def _check(table: Table, options: StabilityOptions, limits: Limits) -> None:
    check_network(table, options, limits)
    if table.n_samples is not None:
        raise option_error("n_samples", "stability resamples rows, and a correlation or covariance matrix has none.")
    if 0 < options.case_drops < len(DROPS):
        raise option_error("case_drops", f"case_drops must be 0, or at least {len(DROPS)}: one fit for each step.")
    for name in ("replicates", "case_drops"):
        check_limit(name, getattr(options, name), limits.max_replicates)


def _case_dropping(
    plan: Plan, full: Floats, count: int, pool: Pool
) -> tuple[dict[str, float | None], list[CaseDropStep], Losses]:
    if not count:
        return {}, [], Losses(0, 0)
    fits, agreement, losses = resampled.case_dropping(plan, full, count, pool)
    shares = [dict(zip(CENTRALITIES, row, strict=False)) for row in agreement.tolist()]
    coefficients = resampled.stability_coefficients(agreement, full, plan.model.sample)
    steps = records({"dropped": DROPS.round(3), "fits": fits, "agreement": shares})
    return dict(zip(CENTRALITIES, coefficients, strict=False)), steps, losses


def _unselected(keys: Indices, shares: Floats, found: Indices, names: Sequence[str]) -> list[UnselectedPair]:
    places = np.flatnonzero((shares >= WORTH_LISTING) & ~np.isin(keys, found))
    places = places[np.argsort(-shares[places], kind="stable")]
    return records({**pair_names(keys[places], names), "frequency": shares[places]})


def _nodes(full: Floats, intervals: Floats, names: Sequence[str]) -> list[StableNode]:
    columns: dict[str, Any] = {"name": names}
    for name, values, ranges in zip(CENTRALITIES, full, intervals, strict=False):
        columns |= {name: values, f"{name}_interval": ranges}
    return records(columns)


def _differences(of_edges: Ordering, of_nodes: list[Ordering], names: Sequence[str]) -> Differences:
    tests: Any = {"edges": {"compared": len(of_edges.order), "differ": of_edges.differ.tolist()}}
    for name, each in zip(CENTRALITIES, of_nodes, strict=False):
        tests[name] = {"compared": len(each.order), "order": named(each.order, names), "differ": each.differ.tolist()}
    return tests


def _size_findings(coefficients: dict[str, float | None], failed: float) -> list[Finding]:
    sentences = []
    if unstable := [name for name, value in coefficients.items() if value is not None and value < _TOO_UNSTABLE]:
        sentences.append(
            f"The order of nodes by {' or '.join(unstable)} does not survive dropping a quarter of the rows, so do "
            "not rank nodes by it."
        )
    if failed > 0.05:
        sentences.append(f"{failed:.0%} of the replicates could not be fitted, and the rest may flatter the graph.")
    if not sentences:
        return []
    message = " ".join([*sentences, "More rows would help."])
    return [Finding(code="small_sample", severity="warning", message=message, nodes=[])]


def _seconds_per_fit(shape: Shape, options: StabilityOptions) -> float:
    return 5e-4 + network_cost(shape, options).seconds + (shape.p**2 * 3e-7 if options.centrality else 0)


def _cost(table: Table, options: StabilityOptions) -> Cost:
    shape = shape_of(table, options)
    n, p = shape.n, shape.p
    fit, count = network_cost(shape, options), options.replicates
    fits = 1 + (1 + _FITS_PER_BOOTSTRAP) * count + options.case_drops
    edges = max((fit.memory - sample_cost(shape).memory) / BYTES_PER_COEFFICIENT / 2, p)
    tails = 20 * (min(edges, p * p / 2) + 4 * p) * (count * (1 - options.confidence) + 4)
    compared = (MOST_COMPARED + 4 * min(p, MOST_COMPARED)) * (32 * count + 100 * MOST_COMPARED)
    tally = 48 * min(p * p / 2, count * edges / 10)
    memory = (fit.memory + 8 * n * p) * (1 + available_cpus()) + tails + tally + compared + 3_000_000
    return Cost(int(memory), fits * _seconds_per_fit(shape, options))


def _digest(result: AnyResult) -> Digest:
    yield Listing("Edges", result["edges"], "source target weight interval frequency probability")
    yield Listing("Pairs that only subsamples select", result["unselected"], "source target frequency")
    yield Listing("Nodes", result["nodes"], "name strength strength_interval expected_influence closeness betweenness")
    tests = [
        {"between": name, "compared": test["compared"], "pairs_that_differ": len(test["differ"])}
        for name, test in result.get("differences", {}).items()
    ]
    yield Listing("Difference tests; the JSON lists the pairs", tests, "between compared pairs_that_differ")
    found = [{"centrality": name, "coefficient": size} for name, size in result["stability_coefficients"].items()]
    if found:
        yield Listing("Stability coefficients; above 0.5 is good", found, "centrality coefficient")


ANALYSIS = Analysis(
    name="stability",
    summary="Resample the network",
    description="How often each edge survives subsampling, bootstrap intervals of weights and centralities, which "
    "of them differ, and how many rows can be dropped before the order of nodes by centrality changes. A stable edge "
    "is not thereby a true one: for an error rate, use inference.",
    options=StabilityOptions,
    result=StabilityResult,
    run=stability,
    check=_check,
    cost=_cost,
    digest=_digest,
    formats=STABILITY_FORMATS,
    example={"replicates": 50, "case_drops": 50},
)
