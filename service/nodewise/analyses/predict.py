"""A model at work on new rows: odd rows flagged, gaps filled, and each cell's expected value."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.declaration import SHEETS, Analysis, Digest, Listing, Side
from nodewise.exports import JSON, AnyResult
from nodewise.exports.predictions import ROWS
from nodewise.findings import counted
from nodewise.limits import Limits, check_limit
from nodewise.prediction import tails
from nodewise.prediction.cells import Cells, gap_counts, in_chunks, seconds_by_row
from nodewise.prediction.columns import as_written
from nodewise.prediction.density import plain_scores
from nodewise.prediction.extent import check_columns
from nodewise.prediction.model import Model, findings_about
from nodewise.preparation.requirements import settings_of
from nodewise.runtime.context import Context, Cost
from nodewise.runtime.pool import Pool, available_cpus
from nodewise.schemas.predict import PredictOptions, PredictResult
from nodewise.tables import Document, Table

Figures = dict[str | int, Any]
"""Lists with an entry for each row, by their field, or for the chances of a node's levels by its position."""

_LEAST_FOR_SCAN = 100


@dataclass(frozen=True, kw_only=True)
class NewTable(Table):
    """Its `values` have one column for each of the model's variables."""

    model: Model


def _read(document: Document, options: PredictOptions, sides: Mapping[str, Any]) -> Table:
    model = Model.opened(sides["model"])
    rows = document.rows_for(model.variables, options.reading, sides)
    names, findings = tuple(node.name for node in model.nodes), tuple(findings_about(rows, model))
    return NewTable(names, rows.values, rows.reading, row_labels=rows.row_labels, findings=findings, model=model)


def predict(table: Table, options: PredictOptions, context: Context) -> PredictResult:
    model = cast(NewTable, table).model
    result = _of_plain_rows(model, table.values, options, context.pool)
    if not result:
        for chunk in in_chunks(lambda rows: _of_any_rows(model, rows, options), model, table.values, context.pool):
            for field, part in chunk.items():
                result.setdefault(field, []).extend(part)
    if options.expected:
        result["probabilities"] = {
            node.name: dict(zip(node.levels, np.transpose(result.pop(at)).tolist(), strict=True))
            for at, node in enumerate(model.nodes)
            if at in result
        }
    labels = {} if table.row_labels is None else {"row_labels": list(table.row_labels)}
    head = {"names": list(table.names), "settings": settings_of(options), "input": table.reading}
    return cast(PredictResult, head | labels | result | {"diagnostics": {"findings": list(table.findings)}})


def _of_plain_rows(model: Model, values: Floats, options: PredictOptions, pool: Pool) -> Figures:
    """Return nothing unless the fast way will do."""
    if not model.is_plain or model.levels or options.expected or len(values) < _LEAST_FOR_SCAN:
        return {}
    found = plain_scores(model, values, pool.silent())
    if not np.isfinite(found.log_densities + found.scores).all():
        return {}
    figures = _verdicts(model, found.scores, found.blamed, np.array(len(model.nodes)), options.alpha)
    return figures | ({"completed": values.tolist()} if options.completed else {})


def _of_any_rows(model: Model, values: Floats, options: PredictOptions) -> Figures:
    cells, nodes = Cells.of(model, values), model.nodes
    deviates, counts = cells.deviates(), len(nodes) - cells.gaps.sum(axis=1)
    scores = np.fmax.reduce(np.abs(deviates), axis=1, initial=0.0)
    figures = _verdicts(model, scores, cells.blamed(deviates), counts, options.alpha)
    tables = {"completed": cells.completed()} if options.completed else {}
    if options.expected:
        width = tails.half_width(options.confidence, model.document.calibration)
        tables |= {"expected": cells.expected(), "lower": cells.bound(-width), "upper": cells.bound(width)}
        figures |= {node: found.chances.tolist() for node, found in cells.discrete.items() if found.chances is not None}
    return figures | {field: as_written(cells, model.levels).tolist() for field, cells in tables.items()}


def _verdicts(model: Model, scores: Floats, blamed: Indices, counts: Indices, alpha: float) -> Figures:
    """`counts` are those of the rows' present cells."""
    p_values = np.where(counts > 0, tails.p_values(scores, counts, model.document.calibration), 1.0)
    names = np.array([*(node.name for node in model.nodes), None], object)
    return {
        "scores": scores.tolist(),
        "p_values": p_values.tolist(),
        "flagged": (p_values <= alpha).tolist(),
        "blamed": names[np.where(counts > 0, blamed, -1)].tolist(),
    }


def _cells_per_row(model: Model, options: PredictOptions) -> int:
    levels = sum(len(node.levels) for node in model.nodes)
    return 4 + len(model.nodes) * options.completed + (3 * len(model.nodes) + levels) * options.expected


def _check(table: Table, options: PredictOptions, limits: Limits) -> None:
    model = cast(NewTable, table).model
    check_columns(len(model.document.means), limits)
    cells = len(table.values) * _cells_per_row(model, options)
    check_limit("The number of values in the result", cells, limits.max_cells, "Send fewer rows at a time.")


def _cost(table: Table, options: PredictOptions) -> Cost:
    """A name or a level counts each time that it may be written. Rows with the same gaps share their work."""
    model, n = cast(NewTable, table).model, len(table.values)
    document, cells = model.document, n * _cells_per_row(model, options)
    words = sum(max(map(len, node.levels), default=0) for node in model.nodes)
    text = n * (max(map(len, table.names)) + words * (options.completed + 3 * options.expected))
    gaps = gap_counts(model, table.values)
    width, most = len(document.means), int(gaps.max())
    by_row = seconds_by_row(model, gaps)
    seconds = n * (by_row[0] + 1e-9 * most**2) + 2 * by_row[1:].sum() + cells * 1e-7 + width**3 * 3e-11
    working = min(available_cpus(), n) * (min(400 * n * width, 2**25) + 16 * most**2)
    return Cost(90 * cells + 12 * text + 48 * width**2 + working, float(seconds))


def _digest(result: AnyResult) -> Digest:
    scores, labels = result["scores"], result.get("row_labels")
    flagged = [row for row in np.argsort(result["p_values"], kind="stable").tolist() if result["flagged"][row]]
    alpha = result["settings"]["alpha"]
    yield f"{len(flagged):,} of {counted(len(scores), 'row')} flagged, where {alpha * 100:g}% of ordinary rows are."
    rows = [
        {"row": labels[row] if labels else row + 1, "score": scores[row]}
        | {"p_value": result["p_values"][row], "blamed": result["blamed"][row]}
        for row in flagged
    ]
    yield Listing("Flagged rows, strangest first", rows, "row score p_value blamed")
    yield "The rows with their gaps filled are written by --output rows.csv or --format json."


ANALYSIS = Analysis(
    name="predict",
    summary="Flag odd rows and fill gaps with a fitted model",
    description="Compares each cell of new rows with what the other cells of its row predict, under a `model` that "
    "`fit` wrote with `format=model`. Columns are matched by name. Each row gets a calibrated p-value and the column "
    "to blame, and its gaps are filled. The service keeps neither the model nor the rows.",
    options=PredictOptions,
    result=PredictResult,
    run=predict,
    read=_read,
    check=_check,
    cost=_cost,
    digest=_digest,
    formats={"json": JSON, "csv": ROWS},
    sides=(
        Side("model", "The document that `fit` writes with `format=model`.", is_table=False, required=True),
        SHEETS[0],
    ),
)
