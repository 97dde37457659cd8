"""From a table and its options to a series."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.diagnostics.statistics import ColumnStatistics
from nodewise.errors import option_error
from nodewise.estimation.data.moments import reciprocal
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.temporal.indicators import Columns
from nodewise.estimation.temporal.levels import Levels
from nodewise.estimation.temporal.series import Series
from nodewise.estimation.temporal.timeline import Timeline
from nodewise.estimation.temporal.trends import Detrended, detrended
from nodewise.findings import Finding
from nodewise.preparation import account
from nodewise.preparation.account import with_leftovers
from nodewise.preparation.decision import AppliedStep, Pipeline, decided
from nodewise.preparation.incomplete import usable_rows
from nodewise.preparation.rule import PreprocessingRule, Proposal
from nodewise.preparation.steps import READING, REPAIRS, covariates, missing_cells, normal_scores
from nodewise.preparation.temporal.account import steady_step, subjects_step, trend_step
from nodewise.preparation.temporal.requirements import check_enough, checked_timeline
from nodewise.runtime.context import Context
from nodewise.schemas.result import PreparationStep
from nodewise.schemas.temporal import TemporalOptions
from nodewise.tables.table import Table

_ROWS_PER_STEADY_COLUMN = 10
_MOST_PERSISTENCE_LOST = 0.05


@dataclass(frozen=True)
class PreparedSeries:
    table: Table
    options: TemporalOptions
    series: Series
    timeline: Timeline
    """Of all the rows that have values."""
    pipeline: Pipeline
    own_steps: list[PreparationStep]
    about_rows: Sequence[Finding]
    within: bool
    """Whether several subjects have levels of their own."""
    completions: list[AppliedStep] = field(default_factory=list)

    def mend(self, rows: Rows) -> Rows:
        """Take the step for gaps on a table that is made of the columns, and tell of it as the given rows' step."""
        given = self.pipeline.stats
        if (gaps := missing_cells.RULE.check(given)) is None:
            return rows
        stats = ColumnStatistics(rows, [""] * rows.values.shape[1], given.pool)
        pipeline = decided(Pipeline(stats), [missing_cells.RULE], self.options)
        for each in pipeline.taken:
            self.completions.append(
                AppliedStep(each.name, replace(each.proposal, nodes=gaps.nodes), each.seen and gaps.seen)
            )
        return pipeline.stats.rows

    @property
    def steps(self) -> list[PreparationStep]:
        before, after = (
            account.steps_taken(each, self.table.names) for each in (self.pipeline.taken, self.completions)
        )
        return [*before, *self.own_steps, *after]

    def with_leftovers(self, findings: Sequence[Finding]) -> list[Finding]:
        """Add the findings about the rows, and about what the steps before the lags did not mend."""
        rules = (*READING, *REPAIRS, normal_scores.RULE, covariates.RULE)
        return with_leftovers([*self.table.findings, *self.about_rows, *findings], self.pipeline, self.options, rules)


def prepared_series(table: Table, options: TemporalOptions, context: Context) -> PreparedSeries:
    whole = checked_timeline(table, options)
    rows = Rows(table.values, table.variables if table.discrete else (), table.side).take(whole.rows)
    steady = _steady(rows.values, whole.complete(1))
    if not table.complete:
        rows = rows.take(np.flatnonzero(~np.isnan(rows.values[:, ~steady]).all(axis=1)))
        check_enough(len(rows), 1, len(rows), options)
    pipeline = decided(
        Pipeline(ColumnStatistics(rows, table.names, context.pool.silent(), table.complete)), READING, options
    )
    stats, dropped = usable_rows(pipeline.stats, table, options, context.limits)
    timeline = whole.take(np.argsort(whole.rows)[stats.rows.table_rows()])
    check_enough(len(timeline.complete(options.lags)), 1, len(timeline), options)
    rules = (*REPAIRS, _ranks_in_time(timeline), covariates.RULE)
    pipeline = decided(replace(pipeline, stats=stats), rules, options)
    within = _within(timeline.subjects[timeline.complete(options.lags)], table, options)
    series, steps = _lagged(pipeline.stats, timeline, steady, within, options)
    steps = [*subjects_step(table.names, series.timeline, within), *steps]
    return PreparedSeries(table, options, series, timeline, pipeline, steps, dropped, within)


def _lagged(
    stats: ColumnStatistics, timeline: Timeline, steady: Mask, within: bool, options: TemporalOptions
) -> tuple[Series, list[PreparationStep]]:
    later, columns, times = timeline.complete(options.lags), Columns.of(stats.rows), options.lags + 1
    places, responses = later[:, None] - np.roll(np.arange(times), -1), timeline.take(later)
    levels = Levels.of(responses.subjects * within).with_shared(_covariates(stats.rows, places))
    resting = steady[columns.owners]
    if adjusts := int(resting.sum()) * _ROWS_PER_STEADY_COLUMN <= len(later):
        levels = levels.with_shared(_without_gaps(columns.values[np.ix_(later, np.flatnonzero(resting))]))
    check_enough(len(later), levels.rank, len(timeline), options)
    lagged, idle = columns.values[places], resting | np.isin(np.arange(len(columns)), list(columns.isolated))
    lagged[:, :, idle] = 0.0
    found = Detrended(levels)
    if options.detrend or (options.detrend is None and options.prepares):
        found = detrended(lagged, levels, responses, bool(options.detrend), stats.pool)
    isolated = frozenset(np.flatnonzero(np.tile(idle, times)).tolist())
    rows = Rows(lagged.reshape(len(later), -1), columns.variables * times, isolated=isolated)
    series = Series(
        columns, timeline.subjects, options.lags, rows.after(found.levels, stats.pool), found.levels, responses
    )
    return series, [
        *steady_step(stats.named(np.flatnonzero(steady & (stats.profile.high > stats.profile.low))), adjusts),
        *trend_step(found, stats.named(np.unique(columns.owners[list(found.nodes)])), stats.names),
    ]


def _ranks_in_time(timeline: Timeline) -> PreprocessingRule:
    """Normal scores must also leave each row as closely tied to the one before, which a perturbation's are not."""
    later = timeline.complete(1)

    def persistence(stats: ColumnStatistics, nodes: Indices) -> float:
        standard = (stats.rows.columns(nodes) - stats.moments.mean[nodes]) * reciprocal(stats.moments.sd[nodes])
        return 1 - float(np.square(np.nan_to_num(standard[later] - standard[later - 1])).mean()) / 2

    def harm(before: ColumnStatistics, after: ColumnStatistics, proposal: Proposal) -> str | None:
        lost = persistence(before, proposal.nodes) - persistence(after, proposal.nodes)
        if lost > _MOST_PERSISTENCE_LOST + 2 / np.sqrt(len(later) * len(proposal.nodes)):
            return "It weakened the link from each row to the next."
        return normal_scores.RULE.harm(before, after, proposal)

    return replace(normal_scores.RULE, harm=harm)


def _steady(values: Floats, later: Indices) -> Mask:
    """Tell which columns change by the same amount at every step, as a condition, a diagnosis or a counter does."""
    with np.errstate(over="ignore", invalid="ignore"):
        changes = values[later] - values[later - 1]
        highest, lowest = np.fmax.reduce(changes), np.fmin.reduce(changes)
        return ~(highest - lowest > 1e-9 * np.abs(highest))


def _within(subjects: Indices, table: Table, options: TemporalOptions) -> bool:
    if table.first("subject") is None and options.subject_level != "auto":
        raise option_error("subject_level", "subject_level needs a column of subjects. Name it with subject.")
    sizes = np.unique(subjects, return_counts=True)[1]
    if options.subject_level != "auto":
        return len(sizes) > 1 and options.subject_level == "within"
    return bool(len(sizes) > 1 and np.median(sizes) >= 2 and "subjects" not in (options.skip_steps or ()))


def _covariates(rows: Rows, places: Indices) -> Floats:
    """Return the covariates at the time of the response and of each lag, since they may act at either."""
    steps = [step for step in rows.steps if isinstance(step, covariates.Covariates)]
    basis = covariates.basis_of(steps[-1].columns, rows) if steps else np.empty((len(rows), 0))
    return basis[places].reshape(len(places), -1)


def _without_gaps(values: Floats) -> Floats:
    absent = np.isnan(values)
    return np.hstack([np.where(absent, 0.0, values - np.fmin.reduce(values)), absent])
