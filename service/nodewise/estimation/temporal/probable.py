"""The default rule's graph, with its evidence counted by unit, and the size and error of each edge."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.evidence.clustering import DesignEffects, Units, variance_ratios
from nodewise.estimation.evidence.joint import Joint, suits
from nodewise.estimation.evidence.scores import Evidence
from nodewise.estimation.graph.edges import Edges
from nodewise.estimation.models.base import NodeModel, Refit
from nodewise.estimation.pairs import ends_of, looked_up
from nodewise.estimation.selection.auto.posterior import posterior_means
from nodewise.estimation.sparse import from_entries
from nodewise.runtime.pool import Pool

LIKELY = 0.5
"""The probability from which an edge is listed."""

_LEAST_CUT = 0.3
_SUREST = 1 - 1e-12


@dataclass(frozen=True)
class Estimates:
    """One entry for each edge."""

    sources: Indices
    targets: Indices
    weights: Floats
    """Partial correlations."""
    errors: Floats
    """Their standard errors, on the scale of Fisher's z."""
    freedoms: Floats
    probabilities: Floats

    def take(self, kept: Indices | Mask) -> "Estimates":
        return Estimates(*(values[kept] for values in vars(self).values()))

    def intervals(self, confidence: float) -> Floats:
        from scipy.special import stdtrit

        reach = stdtrit(self.freedoms, (1 + confidence) / 2) * self.errors
        centres = np.arctanh(self.weights.clip(-_SUREST, _SUREST))
        return np.tanh(np.column_stack([centres - reach, centres + reach]))


@dataclass(frozen=True)
class Graph:
    sample: Sample
    edges: Estimates
    refit: Refit
    design_effect: float
    """The median over the candidate pairs."""


class _ByUnit(Evidence):
    """A model's scores, with each z as it is between units."""

    effects: DesignEffects
    jointly: Callable[[Mask], Floats] | None
    """Gives the z in place of the model, if all responses are fitted at once."""

    def given(self, graph: Mask) -> tuple[Floats, Floats]:
        z, sizes = super().given(graph)
        return self.effects.deviates(z if self.jointly is None else self.jointly(graph)), sizes


def probable_graph(model: NodeModel, units: Units, seed: int, pool: Pool, widening: Floats | None = None) -> Graph:
    """Return the known pairs, and the most probable others.

    A lagged table comes with the factor by which correcting for centring widens the variances of each column's
    slopes. Its responses are fitted jointly, unless the variation between subjects is what counts.
    """
    sample, scores = model.sample, _ByUnit(model, seed, pool.part(0.0, 0.6))
    keys = scores.keys
    known = sample.design.keys_asked_for(sample.design.known, sample.usable)
    every = np.concatenate([keys, known])
    ratios = _ratios(sample, np.union1d(keys[scores.first_graph], known), every, units, pool.part(0.6, 0.8))
    typical = float(np.median(ratios[: len(keys)])) if len(keys) else 1.0
    if widening is not None:
        ratios *= widening[every // sample.p]
    effects, of_known = (DesignEffects.shrunk(part, units.freedom(sample.n)) for part in np.split(ratios, [len(keys)]))
    is_series = widening is not None and not units.are_subjects
    joint = Joint.of(sample) if is_series and not scores.irregular and suits(sample) else None
    jointly = None if joint is None else lambda graph: joint.fit(np.union1d(keys[graph], known), keys).z
    scores.effects, scores.jointly = effects, jointly
    chances, _, sizes = posterior_means(scores, pool)
    chosen = np.flatnonzero(
        np.append(chances >= (_best_cut(chances) if is_series else LIKELY), np.ones(len(known), bool))
    )
    chosen = chosen[np.argsort(every[chosen])]
    sizes = looked_up(every[chosen], keys, sizes)
    edges = _edges(every[chosen], sample.p)._replace(forward=sizes, backward=sizes)
    refit, variances = model.refit(edges, np.ones(sample.p), pool.part(0.8, 1.0)), np.ones(len(chosen))
    if joint is not None:
        refit, variances = joint.refit(edges.keys, refit)
    variances *= np.append(effects.factors, of_known.factors)[chosen]
    shared = 1.0 if sample.overlaps is None else sample.overlaps[edges.sources, edges.targets] / sample.n
    rows = np.maximum(sample.effective_n * shared - refit.coefficients.counts[edges.targets] - 2, 1.0)
    estimates = Estimates(
        edges.sources,
        edges.targets,
        np.where(refit.weights == 0, sizes, refit.weights),
        np.sqrt(variances / rows),
        np.where(chosen < len(keys), effects.freedom, of_known.freedom),
        np.append(chances, np.ones(len(known)))[chosen],
    )
    return Graph(sample, estimates, refit, typical)


def _best_cut(chances: Floats) -> float:
    """A pair raises the expected F1 if its probability is above half of the best F1 (Lipton and others 2014).

    This is for single series, whose temporal edges are mostly too faint to be more likely than not.
    """
    found = np.sort(chances)[::-1].cumsum()
    return float((found / (np.arange(1, len(found) + 1) + chances.sum())).max(initial=_LEAST_CUT))


def _edges(keys: Indices, nodes: int) -> Edges:
    return Edges(nodes, *ends_of(keys, nodes), np.zeros(len(keys)), np.zeros(len(keys)))


def _ratios(sample: Sample, graph: Indices, keys: Indices, units: Units, pool: Pool) -> Floats:
    """Each pair is judged in the regression of its later column, where the responses of a lagged table are."""
    sources, targets = ends_of(keys, sample.p)
    terms, ratios = from_entries(targets, sources, np.arange(len(keys), dtype=np.float64), sample.p), np.ones(len(keys))
    neighbours = _edges(graph, sample.p).adjacency()
    ratios[terms.values.astype(np.int64)] = variance_ratios(sample, neighbours, terms, units, pool)
    # A unit's sum is free of the levels that were taken out, while the rows have lost their degrees of freedom.
    return ratios * sample.effective_n / sample.n
