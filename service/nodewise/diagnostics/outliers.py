"""Rows with a value, or a residual, further out than a Gaussian sample of this size reaches."""

from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.diagnostics import chance
from nodewise.diagnostics.advice import transform_advice
from nodewise.diagnostics.evidence import Evidence
from nodewise.diagnostics.profile import over_chunks
from nodewise.diagnostics.subject import Subject, Verdict
from nodewise.estimation.moments import reciprocal
from nodewise.findings import Finding, counted, listed, quoted
from nodewise.schemas.diagnostics import Outlier

_MOST_LISTED = 100
_HARMLESS_SHARE = 0.05  # of a column's variance


class _Cells(NamedTuple):
    """The most extreme cell of each row that has one past its limit."""

    rows: Indices
    nodes: Indices
    scores: Floats


_NO_CELLS = _Cells(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


def outliers(evidence: Evidence) -> Verdict:
    subject, sample = evidence.subject, evidence.sample
    tails = 4 * len(sample.rows) * sample.nodes
    values, residuals = _extreme_values(evidence, tails), _extreme_residuals(evidence, tails)
    if not len(values.rows) and not len(residuals.rows):
        return Verdict({"outliers": {"count": 0, "rows": []}})
    # A wild value spills into its neighbours' residuals, so a residual speaks only for a row with none.
    only_residual = ~np.isin(residuals.rows, values.rows)
    rows, nodes, scores = (np.concatenate([a, b[only_residual]]) for a, b in zip(values, residuals, strict=True))
    order = np.argsort(-np.abs(scores), kind="stable")
    entries: list[Outlier] = [
        {
            "row": subject.row_name(subject.table_row(int(rows[cell]))),
            "position": subject.table_row(int(rows[cell])) + 1,
            "column": subject.names[nodes[cell]],
            "kind": "value" if cell < len(values.rows) else "residual",
            "score": float(scores[cell]),
        }
        for cell in order[:_MOST_LISTED]
    ]
    names = subject.named(np.array(list(dict.fromkeys(nodes[order].tolist()))))
    harmless = np.bincount(nodes, scores * scores).max() < _HARMLESS_SHARE * len(sample.rows)
    message = _message(subject, entries, len(rows), names, transform_advice(evidence, np.unique(nodes)))
    finding = Finding(code="outliers", severity="info" if harmless else "warning", message=message, nodes=names)
    return Verdict({"outliers": {"count": len(rows), "rows": entries}}, finding)


def _message(subject: Subject, entries: list[Outlier], count: int, names: list[str], advice: str | None) -> str:
    cases = ", ".join(
        f"{quoted(entry['row'])} ({entry['score']:+,.1f} sd in {quoted(entry['column'])}"
        f"{' given its neighbours' if entry['kind'] == 'residual' else ''})"
        for entry in entries[:5]
    )
    rest = f" and {count - 5:,} more, in {listed(names)}" if count > 5 else ""
    return (
        f"{counted(count, 'row')} of {len(subject.network.sample.rows):,} {'lies' if count == 1 else 'lie'} far "
        f"from the rest: {cases}{rest}. A few such rows can make or hide an edge. Correct or remove those that are "
        f"errors; if they are real, {f'try {advice}' if advice else 'compare with a fit without them'}."
    )


def _extreme_values(evidence: Evidence, tails: int) -> _Cells:
    """Over all rows, in the columns whose ends are far enough out."""
    sample, shapes, ends = evidence.sample, evidence.columns, evidence.profile
    spread = np.where(shapes.sd > 0, shapes.sd, 1.0)
    centre = sample.moments.mean + sample.moments.sd * (shapes.mean + spread * shapes.centre)
    factors = reciprocal(sample.moments.sd * spread * shapes.scale * sample.usable)
    limit = chance.limits(chance.extreme_score, shapes.counts, tails)
    reach = np.maximum(np.maximum(ends.high - centre, centre - ends.low), 0.0) * factors
    suspects = (reach > limit).nonzero()[0]
    if not len(suspects):
        return _NO_CELLS
    centre, factors, limits = centre[suspects], factors[suspects], np.broadcast_to(limit, sample.p)[suspects]

    def scan(chunk: Floats) -> tuple[int, _Cells]:
        scores = chunk.take(suspects, axis=1)
        scores -= centre
        scores *= factors
        return len(chunk), _worst_in_rows(scores, limits, suspects)

    parts, start = [], 0
    for length, cells in over_chunks(scan, sample.rows, evidence.subject.pool.silent()):
        parts.append(cells._replace(rows=cells.rows + start))
        start += length
    return _Cells(*map(np.concatenate, zip(*parts, strict=True)))


def _extreme_residuals(evidence: Evidence, tails: int) -> _Cells:
    shapes, standard = evidence.residuals, evidence.residuals.standard
    limit = chance.limits(chance.extreme_score, shapes.counts, tails)
    # The fourth powers sum to n (kurtosis + 3), which rules out most nodes without a look at their rows.
    furthest = np.sqrt(np.sqrt(shapes.counts * np.maximum(shapes.kurtosis + 2, 0.0))) + np.abs(shapes.centre)
    suspects = (furthest > limit * shapes.scale).nonzero()[0]
    if not len(suspects):
        return _NO_CELLS
    scores = standard[suspects]
    scores -= shapes.centre[suspects, None].astype(np.float32)
    scores /= shapes.scale[suspects, None].astype(np.float32)
    limits = np.broadcast_to(limit, len(standard))[suspects].astype(np.float32)
    cells = _worst_in_rows(scores.T, limits, suspects)
    return cells._replace(rows=evidence.examined[cells.rows])


def _worst_in_rows(scores: np.ndarray, limits: np.ndarray, nodes: Indices) -> _Cells:
    sizes = np.abs(scores)
    past = sizes > limits
    rows = past.any(axis=1).nonzero()[0]
    columns = np.where(past[rows], sizes[rows], 0.0).argmax(axis=1)
    return _Cells(rows, nodes[columns], scores[rows, columns].astype(np.float64))
