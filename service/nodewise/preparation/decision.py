"""The one rule of `prepare=auto`.

A step is tried when a check calls for it, and kept only if it removes most of what that check saw and makes no other
check worse. Otherwise the rows stay as they were, and the symptom becomes a finding.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from nodewise.diagnostics.statistics import ColumnStatistics, Symptom
from nodewise.preparation.rule import PreprocessingRule, Proposal
from nodewise.preparation.steps import ADJUSTMENTS, normal_scores, row_weights
from nodewise.schemas.network import SampleOptions

_MOST_LEFT = 0.5


@dataclass(frozen=True)
class AppliedStep:
    name: str
    proposal: Proposal
    seen: str | None
    """What called for it; None if the options did."""


@dataclass(frozen=True)
class Pipeline:
    stats: ColumnStatistics
    """Of the rows so far."""
    taken: tuple[AppliedStep, ...] = ()
    refused: tuple[tuple[str, str], ...] = ()
    """The steps that were tried and not kept, each with the reason."""

    def after(self, name: str, proposal: Proposal, seen: str | None) -> "Pipeline":
        rows = self.stats.rows.after(proposal.step, self.stats.pool)
        stats = self.stats.of(rows if proposal.repeated else rows.settled())
        return replace(self, stats=stats, taken=(*self.taken, AppliedStep(name, proposal, seen)))


def decided(pipeline: Pipeline, rules: Iterable[PreprocessingRule], options: SampleOptions) -> Pipeline:
    for rule in rules:
        pipeline.stats.pool.check()
        if (proposal := rule.requested(pipeline.stats, options)) is not None:
            pipeline = pipeline.after(rule.name, proposal, None)
        if may_try(rule, options) and (symptom := rule.check(pipeline.stats)) is not None:
            pipeline = _tried(pipeline, rule, symptom, options)
    return pipeline


def may_try(rule: PreprocessingRule, options: SampleOptions) -> bool:
    return options.prepares and rule.name not in (options.skip_steps or ()) and rule.open_to(options)


def adjusted(pipeline: Pipeline, options: SampleOptions) -> Pipeline:
    """Take the linear adjustments on the scale on which they are linear, and normal scores before or after them.

    A batch or an earlier row may act on the values as given, or on what lies behind a skewed scale. Where adjusting the
    given values leaves long tails, ranking first is tried too, and is kept if it leaves under half as much.
    """
    ranks, plain = normal_scores.RULE, decided(pipeline, ADJUSTMENTS, options)
    if options.transform == "rank":
        return plain
    if plain.stats.rows.values is not pipeline.stats.rows.values and may_try(ranks, options):
        left, before = ranks.check(plain.stats), ranks.check(pipeline.stats)
        if left is not None and before is not None and (proposal := ranks.propose(pipeline.stats, before, options)):
            first = decided(pipeline.after(ranks.name, proposal, before.seen), ADJUSTMENTS, options)
            if _size(ranks.check(first.stats)) < _MOST_LEFT * left.size and not ranks.harm(
                plain.stats, first.stats, proposal
            ):
                plain = first
    ranked = decided(plain, [ranks], options)
    # Skew can hide stray rows until it is gone.
    hidden = len(ranked.taken) > len(plain.taken) and all(each.name != row_weights.RULE.name for each in plain.taken)
    return decided(ranked, [row_weights.RULE], options) if hidden else ranked


def _tried(pipeline: Pipeline, rule: PreprocessingRule, symptom: Symptom[Any], options: SampleOptions) -> Pipeline:
    if (proposal := rule.propose(pipeline.stats, symptom, options)) is None:
        return pipeline
    trial = pipeline.after(rule.name, proposal, symptom.seen)
    if _size(rule.check(trial.stats)) > _MOST_LEFT * symptom.size:
        reason: str | None = "It left most of this."
    else:
        reason = rule.harm(pipeline.stats, trial.stats, proposal)
    return trial if reason is None else replace(pipeline, refused=(*pipeline.refused, (rule.name, reason)))


def _size(symptom: Symptom[Any] | None) -> float:
    return 0.0 if symptom is None else symptom.size
