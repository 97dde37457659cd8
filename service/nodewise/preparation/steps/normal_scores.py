"""Replaces values by their normal scores, where that makes the relations straighter."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nodewise.arrays import Floats, Indices
from nodewise.diagnostics.checks.normality import long_tails
from nodewise.diagnostics.far_cells import FAR, far_cells, gaussian_bulk
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom
from nodewise.diagnostics.straightness import misfits
from nodewise.estimation.data.rows import Rows, Step
from nodewise.estimation.sparse import offsets
from nodewise.estimation.transforms.normal_scores import interpolated, knots_of, normal_scores
from nodewise.preparation.rule import PreprocessingRule, Proposal
from nodewise.preparation.serving import Serving, Stored, Undo
from nodewise.runtime.pool import Pool
from nodewise.schemas.model import MOST_QUANTILES, Part, ascends, require
from nodewise.schemas.network import SampleOptions

_SHARE_FOR_ALL = 0.25
"""Where this many columns show long tails, the rest are taken to have milder ones."""
_MANY_ROWS = 1_000
_PLAINLY_CURVED = 30.0
"""A typical pair's misfit, where chance gives about 3."""


@dataclass(frozen=True)
class NormalScores(Step):
    nodes: Indices
    fences: Floats | None = None
    """A row of lows and one of highs. A cell beyond them is taken for an error, and gets the middle score."""

    def apply(self, rows: Rows, pool: Pool) -> Rows:
        """Groups that are to be compared are each ranked on their own."""
        given = rows.columns(self.nodes)
        values = self.fenced(given)
        if rows.first("group") is None:
            scores = normal_scores(values, pool)
        else:
            scores, groups = np.empty(values.shape), rows.groups()
            for group in range(groups.max() + 1):
                scores[groups == group] = normal_scores(values[groups == group], pool)
        if self.fences is not None:
            scores[np.isnan(values) > np.isnan(given)] = 0.0
        return rows.with_columns(self.nodes, scores)

    def fenced(self, columns: Floats) -> Floats:
        if self.fences is None:
            return columns
        return np.where((columns < self.fences[0]) | (columns > self.fences[1]), np.nan, columns)


class Quantiles(Part):
    values: list[float] = Field(min_length=1, max_length=MOST_QUANTILES)
    scores: list[float] = Field(max_length=MOST_QUANTILES)
    low: float | None = None
    """Nothing is filled in or expected below this, nor above `high`."""
    high: float | None = None

    @model_validator(mode="after")
    def _ascend(self) -> Self:
        agree = len(self.values) == len(self.scores) and ascends(self.values) and ascends(self.scores)
        require(agree, "the values and their scores must ascend together")
        return self

    @classmethod
    def of(cls, column: Floats) -> "Quantiles":
        """An end at which many cells pile up is the end of the scale, and so is 0 for amounts."""
        values, scores = knots_of(column)
        ends = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
        low, high = (end if np.count_nonzero(column == end) > 2 + len(column) / 100 else None for end in ends)
        return cls(
            values=values.tolist(), scores=scores.tolist(), low=0.0 if low is None and ends[0] >= 0 else low, high=high
        )


class StoredScores(Stored):
    """Between quantiles and beyond them the scores follow straight lines, so that a wild value scores as wild."""

    step: Literal["normal_scores"] = "normal_scores"
    quantiles: list[Quantiles] = Field(fail_fast=True)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        require(len(self.quantiles) == len(self.nodes), "each node needs its quantiles")
        return self

    @classmethod
    def of(cls, nodes: Indices, values: Floats) -> "StoredScores":
        return cls(nodes=nodes.tolist(), quantiles=[Quantiles.of(values[:, node]) for node in nodes])

    @cached_property
    def _arrays(self) -> tuple[Indices, Floats, Floats, Floats]:
        starts = offsets(np.array([len(each.values) for each in self.quantiles]))
        values, scores = np.hstack([[each.values, each.scores] for each in self.quantiles])
        return starts, values, scores, np.array([[each.low, each.high] for each in self.quantiles], np.float64).T

    def applied(self, columns: Floats) -> tuple[Floats, Undo]:
        starts, values, scores, (low, high) = self._arrays

        def undo(cells: Floats, rows: Indices, places: Indices) -> Floats:
            return np.fmin(np.fmax(interpolated(cells, places, starts, scores, values), low[places]), high[places])

        places = np.tile(np.arange(len(self.nodes)), len(columns))
        return interpolated(columns.ravel(), places, starts, values, scores).reshape(columns.shape), undo

    def log_slopes(self, columns: Floats) -> Floats:
        nudges = 1e-10 * np.abs(columns) + [1e-7 * (each.values[-1] - each.values[0] or 1.0) for each in self.quantiles]
        return np.log((self.applied(columns + nudges)[0] - self.applied(columns)[0]) / nudges)


def _proposal(rows: Rows, nodes: Indices, fences: Floats | None = None) -> Proposal:
    step, errors = NormalScores(nodes, fences), None
    method = "Values were replaced by their normal scores (the nonparanormal transform; Liu et al. 2009)."
    if fences is not None:
        places, columns = np.nonzero(np.isnan(step.fenced(rows.columns(nodes))))
        errors = rows.table_rows()[places], nodes[columns]
        method += (
            f" Cells more than {FAR:g} robust standard deviations out, which no other variable followed, were "
            "taken for errors and given the middle score."
        )
    serving = Serving(partial(StoredScores.of, nodes), errors=errors)
    return Proposal(step, nodes, method, "normal scores", serving=serving)


def _propose(stats: ColumnStatistics, symptom: Symptom[None], options: SampleOptions) -> Proposal:
    everywhere = len(symptom.nodes) >= _SHARE_FOR_ALL * np.count_nonzero(stats.rankable)
    nodes = stats.rankable.nonzero()[0] if everywhere else np.sort(symptom.nodes)
    if far_cells(stats, nodes) != "alone":
        return _proposal(stats.rows, nodes)
    centre, scale = (moment[nodes] for moment in stats.robust_moments)
    bounded = gaussian_bulk(stats.standardised(nodes, rows=stats.examined), errors=2) & ~stats.coarse(nodes)
    return _proposal(stats.rows, nodes, centre + np.outer([-1, 1], np.where(bounded, FAR * scale, np.inf)))


def _requested(stats: ColumnStatistics, options: SampleOptions) -> Proposal | None:
    if options.transform != "rank":
        return None
    return _proposal(stats.rows, stats.rows.of_type("continuous", "ordinal").nonzero()[0])


def _bends(before: ColumnStatistics, after: ColumnStatistics, proposal: Proposal) -> str | None:
    if far_cells(before, proposal.nodes) == "followed":
        return "It blunted extreme values that other columns follow, as they do in a designed perturbation."
    given, ranked = misfits(before, after, proposal.nodes)
    # With many rows even a slight bend makes edges, so there ranks must be clearly the straighter.
    most = 0.5 if len(before.rows) > _MANY_ROWS and given.mean() < _PLAINLY_CURVED else 0.9
    return None if ranked.sum() < most * given.sum() else "It did not make the relations straighter."


RULE = PreprocessingRule(
    "normal_scores", long_tails, _propose, open_to=lambda options: options.transform == "auto", harm=_bends
)
ON_REQUEST = PreprocessingRule("normal_scores", requested=_requested)
