"""The Gaussian model's evidence on pairs, all of it from the Gram matrix and the lasso's homotopy."""

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.evidence.candidates import Candidates, entry_scores, find_candidates
from nodewise.estimation.evidence.sample_sizes import given_graph
from nodewise.estimation.evidence.shuffling import measure_chance
from nodewise.estimation.evidence.sides import pooled_sides, update_sides
from nodewise.estimation.graph.edges import Edges
from nodewise.estimation.models.base import Regressions
from nodewise.estimation.models.gaussian.regressions import lasso_path, terms_of
from nodewise.estimation.selection.auto.matching import first_graph, matching_steps, penalties_at
from nodewise.runtime.compiled import kernel
from nodewise.runtime.pool import Pool

_NEGLIGIBLE = 0.01
"""No real table fits the model exactly, so a pair with no edge may still have a partial correlation of this size."""
_LASSO_SHARE, _MOST_PULL = 0.25, 1.5
"""Least squares credits the neighbours with all that they could explain, and the lasso with less. Where they are
themselves doubtful the truth lies between, so a pair's z is drawn part of the way to the lasso's."""


class GaussianScores:
    """Scores the candidates under one graph after another, redoing only the nodes whose neighbours changed."""

    def __init__(self, sample: Sample, seed: int, pool: Pool) -> None:
        candidates = find_candidates(sample, pool.part(0.0, 0.6))
        self._sample, self._candidates, self._pool, self._terms = sample, candidates, pool.silent(), terms_of(sample)
        self._chance = measure_chance(sample, seed, pool.part(0.6, 1.0))
        self.sources, self.targets, self.irregular = candidates.sources, candidates.targets, self._chance.irregular
        self.first_graph = graph = first_graph(sample, candidates)
        self._entries = entry_scores(sample, candidates, self._terms.weights)
        self._sides = np.zeros((len(candidates.pairs), 4))
        self._joined = np.full(len(candidates.pairs), -1, np.int8)
        degree = 1 + 2 * np.count_nonzero(graph) / sample.p
        self._seconds = len(candidates.pairs) * (1e-7 + degree * (degree + sample.gram.columns.shape[1]) * 3e-10)
        self._factors = _known_shares(sample, candidates, graph, self._pool) ** 0.5

    def given(self, graph: Mask) -> tuple[Floats, Floats]:
        sample, candidates = self._sample, self._candidates
        model = (sample.gram, self._terms, float(sample.effective_n))
        lists = (candidates.indptr, candidates.partners, candidates.pairs)

        def update(start: int, stop: int) -> None:
            update_sides(*model, *lists, graph, self._joined, self._sides, start, stop)

        self._pool.over_nodes(update, sample.p, self._seconds)
        z, sizes = pooled_sides(self._sides, candidates.pairs)
        spread = min(1 + sample.effective_n * _NEGLIGIBLE**2, 2) ** 0.5
        return self._chance.corrected(_drawn_towards(self._entries, z, self._factors), spread), sizes

    def fit(self, worth: Floats, pool: Pool) -> Regressions:
        """Return a plain lasso fit for each node."""
        steps, _ = matching_steps(self._candidates, worth)
        return lasso_path(self._sample, penalties_at(steps, self._sample, self._candidates.knots)[None], pool)[0]

    def votes(self, worth: Floats) -> Indices:
        return matching_steps(self._candidates, worth)[1]


@kernel
def _drawn_towards(entries: Floats, z: Floats, factors: Floats) -> Floats:
    for pair in range(len(z)):
        pull = min(max(entries[pair] - abs(z[pair]), -_MOST_PULL), _MOST_PULL)
        z[pair] = np.copysign((abs(z[pair]) + _LASSO_SHARE * pull) * factors[pair], z[pair])
    return z


def _known_shares(sample: Sample, candidates: Candidates, graph: Mask, pool: Pool) -> Floats:
    """With missing cells, the share of the n rows that each pair's evidence is worth."""
    if sample.overlaps is None:
        return np.ones(len(graph))
    sources, targets, none = candidates.sources, candidates.targets, np.zeros(len(graph))
    observations = given_graph(
        sample, Edges(sample.p, sources, targets, none, none).where(graph), np.ones(sample.p), pool
    )
    rows = observations.between(np.arange(sample.p), np.arange(sample.p))[sources, targets]
    return rows / sample.effective_n / sample.shrinkage
