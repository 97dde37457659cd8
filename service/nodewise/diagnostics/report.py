"""Runs the checks and gathers what they find."""

from collections.abc import Sequence

from nodewise.diagnostics.subject import Subject
from nodewise.findings import Finding
from nodewise.schemas.diagnostics import Diagnostics


def diagnose(
    subject: Subject, about_data: Sequence[Finding], *, full: bool, plotted: Sequence[int] = ()
) -> Diagnostics:
    return {"findings": list(about_data)}
