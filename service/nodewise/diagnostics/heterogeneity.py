"""Rows that are not from one population: two groups, or a level that drifts from the first row to the last."""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices, Singles
from nodewise.diagnostics import chance
from nodewise.diagnostics.components import leading_scores
from nodewise.diagnostics.dependence import sort_key
from nodewise.diagnostics.evidence import Evidence
from nodewise.diagnostics.shapes import Shapes, shapes_of
from nodewise.diagnostics.subject import Verdict, worst_first
from nodewise.findings import Finding, listed, quoted

_LEAST_FLATNESS = 0.6  # two equal groups 2.2 sd apart; they have two modes from 2 sd
_LEAST_SPLIT_SHARE = 0.69
_LEAST_GROUP = 0.05
_LEAST_LEVELS = 12  # an answer scale is lumpy by construction
_LEAST_RANGE = 7.4  # in sd within the groups; a uniform variable spans 6.9, and two bells more
_LEAST_DRIFT = 0.2
_MOST_COLUMNS_SPLIT = 20


@dataclass(frozen=True)
class _Split:
    """The best cut of a standardised vector in two."""

    ordered: Singles
    below: int
    share: float
    """Of the variance, between the two sides."""

    @property
    def is_two_groups(self) -> bool:
        """Rather than a flat top, a coarse scale or a few outliers."""
        ordered, n = self.ordered, len(self.ordered)
        return bool(
            min(self.below, n - self.below) >= max(_LEAST_GROUP * n, 4)
            and np.count_nonzero(ordered[1:] > ordered[:-1] + 1e-4) >= _LEAST_LEVELS
            and ordered[-1] - ordered[0] > _LEAST_RANGE * np.sqrt(max(1 - self.share, 0.0))
        )


def heterogeneity(evidence: Evidence) -> Verdict:
    subject, columns, pool = evidence.subject, evidence.columns, evidence.subject.pool.silent()
    filled = columns.standard if evidence.sample.preparation.missing is None else np.nan_to_num(columns.standard)
    components = shapes_of(leading_scores(filled, evidence.sample.gram.exact, pool), 0.01, pool)
    splits = _splits(components.standard)
    drift = max(np.abs(columns.drift).max(), np.abs(components.drift).max())
    figures = {"heterogeneity": {"split_shares": [split.share for split in splits], "largest_drift": float(drift)}}
    parts, nodes = [], []
    if grouped := _grouped_component(components, splits, filled) or _grouped_columns(evidence):
        nodes = subject.named(grouped[0])
        parts.append(_about_groups(evidence, nodes, *grouped[1:]))
    if drift > _LEAST_DRIFT and len(drifting := _drifting(evidence, components, filled)) and not sort_key(evidence):
        names = subject.named(drifting)
        nodes = list(dict.fromkeys(nodes + names))
        parts.append(
            f"The level of {listed(names)} changes from the first rows to the last (correlation with row order up "
            f"to {drift:.2f}). Columns that shift together get edges for that reason alone: remove the trend, or "
            "centre each batch on its own."
        )
    if not parts:
        return Verdict(figures)
    return Verdict(figures, Finding(code="heterogeneity", severity="warning", message=" ".join(parts), nodes=nodes))


def _splits(vectors: Singles) -> list[_Split]:
    ordered, n = np.sort(vectors), vectors.shape[1]
    below = np.arange(1.0, n)
    shares = np.square(ordered[:, :-1].cumsum(axis=1)) / (below * (n - below))
    cuts = shares.argmax(axis=1).tolist()
    return [_Split(ordered[row], cut + 1, min(float(shares[row, cut]), 1.0)) for row, cut in enumerate(cuts)]


def _grouped_component(
    components: Shapes, splits: list[_Split], columns: Singles
) -> tuple[Indices, Singles, _Split] | None:
    """A flat top shows groups of like size best, and the split's share unequal ones."""
    n, tails = columns.shape[1], 4 * len(splits)
    flat = max(chance.limit_at(chance.flatness, n, tails), _LEAST_FLATNESS)
    share = max(chance.limit_at(chance.split_share, n, tails), _LEAST_SPLIT_SHARE)
    for scores, flatness, split in zip(components.standard, components.flatness.tolist(), splits, strict=True):
        if (flatness > flat or split.share > share) and split.is_two_groups:
            return _behind(scores, columns), scores, split
    return None


def _grouped_columns(evidence: Evidence) -> tuple[Indices, Singles, _Split] | None:
    """Groups that differ in too few columns to make a leading component."""
    columns, flatness = evidence.columns, evidence.columns.flatness
    limit = chance.limits(chance.flatness, columns.counts, 4 * evidence.sample.nodes)
    found = []
    for node in worst_first(flatness > np.maximum(limit, _LEAST_FLATNESS), flatness)[:_MOST_COLUMNS_SPLIT]:
        values = columns.standard[node]
        [split] = _splits(values[None, ~np.isnan(values)])
        if split.is_two_groups:
            found.append((node, values, split))
    return (np.array([node for node, _, _ in found]), *found[0][1:]) if found else None


def _drifting(evidence: Evidence, components: Shapes, columns: Singles) -> Indices:
    in_columns = _drift_excess(evidence.columns, 8 * evidence.sample.nodes)
    if in_columns.max() > 1:
        return worst_first(in_columns > 1, in_columns)
    in_components = _drift_excess(components, 8 * len(components.drift))
    if in_components.max() > 1:
        return _behind(components.standard[in_components.argmax()], columns)
    return np.empty(0, np.int64)


def _drift_excess(shapes: Shapes, tails: int) -> Floats:
    """As a multiple of its limit, which is wider for autocorrelated rows, since they wander on their own."""
    explained = np.minimum(shapes.drift * shapes.drift, 0.999)
    memory = np.clip((shapes.autocorrelation - explained) / (1 - explained), 0.0, 0.99)
    limit = chance.limits(chance.correlation, shapes.counts, tails) * np.sqrt((1 + memory) / (1 - memory))
    return np.abs(shapes.drift) / np.maximum(limit, _LEAST_DRIFT)


def _behind(scores: Singles, columns: Singles) -> Indices:
    """The columns that go most with a component."""
    loadings = np.abs(columns @ scores).astype(np.float64)
    return worst_first(loadings >= 0.6 * loadings.max(), loadings)


def _about_groups(evidence: Evidence, names: list[str], scores: Singles, split: _Split) -> str:
    subject, n, cut = evidence.subject, len(split.ordered), split.ordered[split.below]
    smaller = evidence.examined[scores < cut if 2 * split.below <= n else scores >= cut]
    examples = ", ".join(quoted(subject.row_name(subject.table_row(row))) for row in smaller[:3].tolist())
    return (
        f"The rows fall into at least two groups, which differ most in {listed(names)}; the smaller holds "
        f"{len(smaller) / n:.0%} of them, among them {examples}. Pooled groups create edges that hold in neither. "
        "Fit each group on its own, or add a column that marks it; the difference analysis compares two groups."
    )
