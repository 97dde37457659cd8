"""From a table and its options to a series."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.diagnostics.survey import Survey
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
from nodewise.preparation.decision import Progress, Taken, decided
from nodewise.preparation.incomplete import usable_rows
from nodewise.preparation.leftovers import with_leftovers
from nodewise.preparation.remedy import Proposal, Remedy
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
    progress: Progress
    own_steps: list[PreparationStep]
    about_rows: Sequence[Finding]
    within: bool
    """Whether several subjects have levels of their own."""
    completions: list[Taken] = field(default_factory=list)

    def mend(self, rows: Rows) -> Rows:
        """Take the step for gaps on a table that is made of the columns, and tell of it as the given rows' step."""
        given = self.progress.survey
        if (gaps := missing_cells.REMEDY.check(given)) is None:
            return rows
        survey = Survey(rows, [""] * rows.values.shape[1], given.pool)
        progress = decided(Progress(survey), [missing_cells.REMEDY], self.options)
        for each in progress.taken:
            self.completions.append(Taken(each.name, replace(each.proposal, nodes=gaps.nodes), each.seen and gaps.seen))
        return progress.survey.rows

    @property
    def steps(self) -> list[PreparationStep]:
        before, after = (
            account.steps_taken(each, self.table.names) for each in (self.progress.taken, self.completions)
        )
        return [*before, *self.own_steps, *after]

    def with_leftovers(self, findings: Sequence[Finding]) -> list[Finding]:
        """Add the findings about the rows, and about what the steps before the lags did not mend."""
        remedies = (*READING, *REPAIRS, normal_scores.REMEDY, covariates.REMEDY)
        return with_leftovers(
            [*self.table.findings, *self.about_rows, *findings], self.progress, self.options, remedies
        )


def prepared_series(table: Table, options: TemporalOptions, context: Context) -> PreparedSeries:
    whole = checked_timeline(table, options)
    rows = Rows(table.values, table.variables if table.discrete else (), table.side).take(whole.rows)
    steady = _steady(rows.values, whole.complete(1))
    if not table.complete:
        rows = rows.take(np.flatnonzero(~np.isnan(rows.values[:, ~steady]).all(axis=1)))
        check_enough(len(rows), 1, len(rows), options)
    progress = decided(Progress(Survey(rows, table.names, context.pool.silent(), table.complete)), READING, options)
    survey, dropped = usable_rows(progress.survey, table, options, context.limits)
    timeline = whole.take(np.argsort(whole.rows)[survey.rows.table_rows()])
    check_enough(len(timeline.complete(options.lags)), 1, len(timeline), options)
    remedies = (*REPAIRS, _ranks_in_time(timeline), covariates.REMEDY)
    progress = decided(replace(progress, survey=survey), remedies, options)
    within = _within(timeline.subjects[timeline.complete(options.lags)], table, options)
    series, steps = _lagged(progress.survey, timeline, steady, within, options)
    steps = [*subjects_step(table.names, series.timeline, within), *steps]
    return PreparedSeries(table, options, series, timeline, progress, steps, dropped, within)


def _lagged(
    survey: Survey, timeline: Timeline, steady: Mask, within: bool, options: TemporalOptions
) -> tuple[Series, list[PreparationStep]]:
    later, columns, times = timeline.complete(options.lags), Columns.of(survey.rows), options.lags + 1
    places, responses = later[:, None] - np.roll(np.arange(times), -1), timeline.take(later)
    levels = Levels.of(responses.subjects * within).with_shared(_covariates(survey.rows, places))
    resting = steady[columns.owners]
    if adjusts := int(resting.sum()) * _ROWS_PER_STEADY_COLUMN <= len(later):
        levels = levels.with_shared(_without_gaps(columns.values[np.ix_(later, np.flatnonzero(resting))]))
    check_enough(len(later), levels.rank, len(timeline), options)
    lagged, idle = columns.values[places], resting | np.isin(np.arange(len(columns)), list(columns.isolated))
    lagged[:, :, idle] = 0.0
    found = Detrended(levels)
    if options.detrend or (options.detrend is None and options.prepares):
        found = detrended(lagged, levels, responses, bool(options.detrend), survey.pool)
    isolated = frozenset(np.flatnonzero(np.tile(idle, times)).tolist())
    rows = Rows(lagged.reshape(len(later), -1), columns.variables * times, isolated=isolated)
    series = Series(
        columns, timeline.subjects, options.lags, rows.after(found.levels, survey.pool), found.levels, responses
    )
    return series, [
        *steady_step(survey.named(np.flatnonzero(steady & (survey.profile.high > survey.profile.low))), adjusts),
        *trend_step(found, survey.named(np.unique(columns.owners[list(found.nodes)])), survey.names),
    ]


def _ranks_in_time(timeline: Timeline) -> Remedy:
    """Normal scores must also leave each row as closely tied to the one before, which a perturbation's are not."""
    later = timeline.complete(1)

    def persistence(survey: Survey, nodes: Indices) -> float:
        standard = (survey.rows.columns(nodes) - survey.moments.mean[nodes]) * reciprocal(survey.moments.sd[nodes])
        return 1 - float(np.square(np.nan_to_num(standard[later] - standard[later - 1])).mean()) / 2

    def harm(before: Survey, after: Survey, proposal: Proposal) -> str | None:
        lost = persistence(before, proposal.nodes) - persistence(after, proposal.nodes)
        if lost > _MOST_PERSISTENCE_LOST + 2 / np.sqrt(len(later) * len(proposal.nodes)):
            return "It weakened the link from each row to the next."
        return normal_scores.REMEDY.harm(before, after, proposal)

    return replace(normal_scores.REMEDY, harm=harm)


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
