"""How the graphs change as a shared penalty falls."""

from collections.abc import Sequence

import numpy as np

from nodewise.arrays import Indices
from nodewise.declaration import Analysis, Digest, Listing
from nodewise.diagnostics.checks.convergence import convergence_findings
from nodewise.estimation.forecast import BYTES_PER_COEFFICIENT, sample_cost, solving_seconds
from nodewise.estimation.graph.edges import Edges, graph_of
from nodewise.estimation.models.base import Regressions
from nodewise.estimation.path import along_grid, default_grid
from nodewise.estimation.resampling.replicates import Tally
from nodewise.estimation.units import on_scale_fitted
from nodewise.exports import JSON, AnyResult, csv, figure
from nodewise.findings import warnings_first
from nodewise.limits import Limits, check_limit
from nodewise.preparation.prepared import Prepared, prepare
from nodewise.preparation.requirements import design_of, shape_of
from nodewise.preparation.stakes import checked
from nodewise.results.presentation import pair_names, records
from nodewise.runtime.context import Context, Cost
from nodewise.schemas.path import EdgeCounts, PathEdge, PathOptions, PathResult, Step
from nodewise.tables.table import Table

_FEWER = "Use fewer or larger penalties."


def fit_path(table: Table, options: PathOptions, context: Context) -> tuple[Prepared, list[Regressions]]:
    """The regressions at each penalty, largest first."""
    _check(table, options, context.limits)
    prepared = prepare(table, options, context.part(0.0, 0.1))
    if options.penalties:
        grid = np.sort(options.penalties)[::-1]
    else:
        grid = default_grid(prepared.model, options.penalty_count, options.penalty_ratio)
    return prepared, along_grid(prepared.model, grid, context.pool.part(0.1, 0.9))


def edge_counts(fit: Regressions, selected: Edges) -> EdgeCounts:
    return {
        "penalty": float(fit.penalties[0]),
        "edges_and": int(selected.mutual.sum()),
        "edges_or": len(selected.sources),
    }


def path(table: Table, options: PathOptions, context: Context) -> PathResult:
    prepared, fits = fit_path(table, options, context)
    graphs, ever = [], Tally()
    for fit in fits:
        context.pool.check()
        graphs.append(graph_of(on_scale_fitted(fit.coefficients, prepared.sample), prepared.sample.design))
        ever.add(graphs[-1].keys)
        check_limit(
            "The least number of coefficients", 2 * len(ever.keys) * len(fits), context.limits.max_coefficients, _FEWER
        )
    steps: list[Step] = []
    before = np.empty(0, np.int64)
    for fit, graph in zip(fits, graphs, strict=True):
        context.pool.check()
        now = graph.under(options.rule).keys
        gained, lost = _missing_from(now, before, table.names), _missing_from(before, now, table.names)
        steps.append({**edge_counts(fit, graph), "gained": gained, "lost": lost})
        before = now
    violations = np.max([fit.violations for fit in fits], axis=0)
    about_data, preparation = checked(prepared, None, context)
    return {
        **prepared.result(preparation),
        "steps": steps,
        "edges": _trajectories(ever.keys, graphs, [step["penalty"] for step in steps], table.names),
        "diagnostics": {"findings": warnings_first(about_data + convergence_findings(violations, table.names))},
    }


def _missing_from(keys: Indices, others: Indices, names: Sequence[str]) -> list[list[str]]:
    ends = pair_names(np.setdiff1d(keys, others, assume_unique=True), names)
    return list(map(list, zip(ends["source"], ends["target"], strict=True)))


def _trajectories(keys: Indices, graphs: list[Edges], penalties: list[float], names: Sequence[str]) -> list[PathEdge]:
    forward, backward = np.zeros((2, len(keys), len(graphs)))
    for step, graph in enumerate(graphs):
        places = np.searchsorted(keys, graph.keys)
        forward[places, step], backward[places, step] = graph.forward, graph.backward
    either, both = (forward != 0) | (backward != 0), (forward != 0) & (backward != 0)
    first = either.argmax(axis=1)
    order = np.lexsort((-(np.abs(forward) + np.abs(backward))[np.arange(len(keys)), first], first))
    grid = np.array([*penalties, None], object)
    return records(
        {
            **pair_names(keys[order], names),
            "enters_or": grid[first[order]],
            "enters_and": grid[np.where(both.any(axis=1), both.argmax(axis=1), -1)[order]],
            "source_coefficients": forward[order],
            "target_coefficients": backward[order],
        }
    )


def _check(table: Table, options: PathOptions, limits: Limits) -> None:
    design_of(table, options)
    count = len(options.penalties) if options.penalties else options.penalty_count
    check_limit("The number of penalties", count, limits.max_penalties)


def _cost(table: Table, options: PathOptions) -> Cost:
    shape = shape_of(table, options)
    p = shape.p
    sample = sample_cost(shape)
    count = len(options.penalties) if options.penalties else options.penalty_count
    least = min(options.penalties) if options.penalties else options.penalty_ratio
    support = min(p, 15) if least is None else shape.support_at(least)
    memory = p * support * (BYTES_PER_COEFFICIENT + 100 * count)
    return Cost(
        int(sample.memory + memory),
        sample.seconds + (1 + count / 4) * solving_seconds(shape, support) + memory * 1e-9,
    )


def _digest(result: AnyResult) -> Digest:
    steps = [{**step, "gained": len(step["gained"]), "lost": len(step["lost"])} for step in result["steps"]]
    yield Listing("Steps", steps, "penalty edges_and edges_or gained lost")
    yield Listing("Edges, in the order in which they enter", result["edges"], "source target enters_or enters_and")


ANALYSIS = Analysis(
    name="path",
    summary="Follow the graph over penalties",
    description="Fits every node along a grid of shared penalties, and reports both graphs' sizes, where each edge "
    "enters, and what changes from one penalty to the next. Edges that enter early and stay are the sturdy ones.",
    options=PathOptions,
    result=PathResult,
    run=path,
    check=_check,
    cost=_cost,
    digest=_digest,
    formats={"json": JSON, "csv": csv("path"), "svg": figure("path")},
    example={"penalty_count": 8},
)
