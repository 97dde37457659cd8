"""Which transform to suggest: never one that is already on, or that the values do not allow."""

import numpy as np

from nodewise.diagnostics.evidence import Evidence


def transform_advice(evidence: Evidence) -> str | None:
    """None when ranks are already in use."""
    if evidence.subject.transform == "rank":
        return None
    skewed_right = np.mean(evidence.profile.skew[evidence.sample.usable]) > 0.5
    if evidence.subject.transform == "none" and skewed_right and evidence.profile.low.min() > 0:
        return "transform=log or transform=rank"
    return "transform=rank"
