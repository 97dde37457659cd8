"""How a step declares when it is called for, and what it does."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from nodewise.arrays import Indices
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom
from nodewise.estimation.data.rows import Step
from nodewise.preparation.serving import Serving
from nodewise.schemas.network import SampleOptions

Check = Callable[[ColumnStatistics], Symptom[Any] | None]


@dataclass(frozen=True)
class Proposal:
    """A step, fitted to the rows, with its account."""

    step: Step
    nodes: Indices
    """The columns that it changes."""
    method: str
    """What is done, as a sentence for a paper."""
    scale: str | None = None
    """The units that these columns then have, as a phrase that can follow their earlier ones."""
    question: str | None = None
    """If it changes what an edge means: a clause for the estimand."""
    keeps_origin: bool = True
    """False if the columns' means no longer say anything, so that there are no intercepts."""
    repeated: bool = True
    """False if resamples start from its rows, and do not fit it or any earlier step again."""
    downweights: bool = False
    """True if it gives the rows robust weights, by which later checks must see these columns."""
    message: str | None = None
    """What the result says of a step that neither a check nor an option called for."""
    serving: Serving = field(default_factory=Serving)
    """What becomes of it in a model."""


@dataclass(frozen=True)
class PreprocessingRule:
    name: str
    check: Check = lambda stats: None
    propose: Callable[[ColumnStatistics, Symptom[Any], SampleOptions], Proposal | None] = (
        lambda stats, symptom, options: None
    )
    requested: Callable[[ColumnStatistics, SampleOptions], Proposal | None] = lambda stats, options: None
    """The step that the options ask for. It is taken whatever the checks say, and under `prepare=none` too."""
    open_to: Callable[[SampleOptions], bool] = lambda options: True
    """Whether the options leave this step to the checks."""
    harm: Callable[[ColumnStatistics, ColumnStatistics, Proposal], str | None] = lambda before, after, proposal: None
    """Says in a sentence which other check the step makes worse, if any."""
    warns_if_closed: bool = False
    """Whether the check still makes a finding where the options rule the step out, since nothing else would."""
