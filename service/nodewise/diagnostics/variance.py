"""Residuals whose size depends on the fitted value, on another column or on the order of the rows."""

import numpy as np

from nodewise.diagnostics import chance
from nodewise.diagnostics.advice import transform_advice
from nodewise.diagnostics.evidence import Evidence
from nodewise.diagnostics.nonlinearity import square_links
from nodewise.diagnostics.relations import MOST_NEIGHBOURS_TRIED
from nodewise.diagnostics.subject import Verdict, worst_first
from nodewise.findings import Finding, listed, quoted

_LEAST_CORRELATION = 0.15


def uneven_variance(evidence: Evidence) -> Verdict:
    relations, counts, p = evidence.relations, evidence.residuals.counts, evidence.sample.nodes
    tried = p + min(2 * len(evidence.subject.network.edges.sources), MOST_NEIGHBOURS_TRIED * p)
    limit = np.maximum(chance.limits(chance.correlation_of_sizes, counts, 4 * tried), _LEAST_CORRELATION)
    with_predictors = relations.unevenness * (relations.unevenness > limit)
    _, drivers = square_links(evidence)
    if drivers.any():
        np.maximum.at(with_predictors, relations.squared[drivers], np.abs(relations.with_square[drivers]))
    drift = np.abs(relations.variance_drift)
    with_order = drift * (drift > np.maximum(chance.limits(chance.correlation, counts, 6 * p), _LEAST_CORRELATION))
    strength = np.maximum(with_predictors, with_order)
    nodes = worst_first(strength > 0, strength)
    if not len(nodes):
        return Verdict()
    worst, names = nodes[0], evidence.subject.named(nodes)
    if with_order[worst] > with_predictors[worst]:
        cause = f"{'grows' if relations.variance_drift[worst] > 0 else 'shrinks'} from the first rows to the last"
        remedy = "Look for batches or a change of instrument, and scale or fit each part on its own."
    else:
        cause, advice = "changes with the values of other columns", transform_advice(evidence)
        remedy = f"Try {advice}." if advice else "Check their edges with the stability analysis."
    message = (
        f"The residual variance is uneven for {listed(names)}: that of {quoted(names[0])} {cause} (correlation "
        f"{strength[worst]:.2f}). The noisiest rows then count for too much, and edges are less sure than they look. "
        f"{remedy}"
    )
    return Verdict(finding=Finding(code="heteroscedasticity", severity="warning", message=message, nodes=names))
