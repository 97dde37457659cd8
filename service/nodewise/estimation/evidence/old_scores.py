"""The evidence on which the default rule decides, where some nodes are discrete."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.data.moments import Moments
from nodewise.estimation.evidence import likelihood as evidence
from nodewise.estimation.evidence.candidates import find_candidates
from nodewise.estimation.evidence.old_sides import Linear
from nodewise.estimation.evidence.shuffling import Chance, measure_chance
from nodewise.estimation.graph.edges import Edges, edges_of
from nodewise.estimation.models.base import Regressions
from nodewise.estimation.pairs import ends_of, keys_of
from nodewise.estimation.selection.auto.matching import first_graph
from nodewise.runtime.pool import Pool

if TYPE_CHECKING:
    from nodewise.estimation.models.glm.model import MixedModel

_EASINGS = 4
_MANY_COLUMN_PAIRS = 10
"""Of so many, some go together by chance. To be in the first graph, the two nodes must do so as wholes too."""


class MixedScores:
    """Scores the candidates under one graph after another, redoing only the nodes whose neighbours changed."""

    def __init__(self, model: "MixedModel", seed: int, pool: Pool) -> None:
        self._model, self._pool, p = model, pool.silent(), model.sample.p
        keys, self.first_graph = _candidates(model, pool.part(0.0, 0.6))
        self.sources, self.targets = ends_of(keys, p)
        self._ends = np.array([self.sources, self.targets])
        self._able = model.lasso.weights_of(self._ends, self._ends[::-1]) < np.inf
        self._gaussian = ~(model.sample.linked[self._ends] & self._able).any(axis=0)
        self._chance = _chance(model, seed, pool.part(0.6, 1.0)) if self._gaussian.any() else Chance()
        self.irregular = self._chance.irregular
        self._n = evidence.RowsBehind.of(model, self._edges(self.first_graph), self._pool).between(*self._ends)
        self._graph: Mask | None = None
        self._linear = np.zeros((len(Linear._fields), *self._ends.shape))
        self._confirmed = np.full(len(keys), np.inf)
        if (many := model.coding.widths[self._ends].prod(axis=0) >= _MANY_COLUMN_PAIRS).any():
            nobody = model.neighbours(self._edges(np.zeros(len(keys), bool)))
            alone = evidence.linear_scores(model, nobody, self._ends[:, many], self._n[many], self._pool)[0]
            self.first_graph[many] &= np.abs(alone) > evidence.WORTH_CONFIRMING

    def given(self, graph: Mask) -> tuple[Floats, Floats]:
        model, ends, pool = self._model, self._ends, self._pool
        neighbours, changed = model.neighbours(self._edges(graph)), np.full(model.sample.p, self._graph is None)
        if self._graph is not None:
            changed[ends[:, graph != self._graph]] = True
        self._graph, stale = graph.copy(), changed[ends] & self._able
        self._linear[:, stale] = evidence.linear_sides(model, neighbours, ends[stale], ends[::-1][stale], pool)
        self._confirmed[stale.any(axis=0)] = np.inf
        z, sizes = evidence.pooled(Linear(*self._linear[:, 0]), Linear(*self._linear[:, 1]), self._n)
        due = ~self._gaussian & (np.abs(z) > evidence.WORTH_CONFIRMING) & (self._confirmed == np.inf)
        if due.any():
            self._confirmed[due] = evidence.confirmed(model, neighbours, ends[:, due], self._able[:, due], pool)
        z = np.clip(z, -self._confirmed, self._confirmed)
        return np.where(self._gaussian, self._chance.corrected(z), z), sizes

    def fit(self, worth: Floats, pool: Pool) -> Regressions:
        """Return each node's lasso on its accepted neighbours alone, at a penalty of one standard error.

        Where both ends lose a pair, as happens among predictors that are much alike, their penalties are eased.
        """
        model, edges = self._model, self._edges(worth > 0)
        penalties = model.penalty_scales() / np.sqrt(model.sample.node_n)
        for _ in range(_EASINGS):
            fit = model.within(edges, penalties, pool)
            lost = ~np.isin(edges.keys, edges_of(fit.coefficients).keys)
            if not lost.any():
                break
            penalties, pool = penalties / np.where(edges.where(lost).degrees > 0, 8, 1), pool.silent()
        return fit

    def votes(self, worth: Floats) -> Indices:
        return self._able.sum(axis=0) * (worth > 0)

    def _edges(self, graph: Mask) -> Edges:
        none = np.zeros(np.count_nonzero(graph))
        return Edges(self._model.sample.p, self.sources[graph], self.targets[graph], none, none)


def _candidates(model: "MixedModel", pool: Pool) -> tuple[Indices, Mask]:
    """Return the keys of the pairs of which some columns are candidates, and which of them are in the first graph."""
    linear, owners, usable = model.linear, model.coding.owners, model.sample.usable
    found = find_candidates(linear, pool)
    sources, targets = owners[found.sources], owners[found.targets]
    apart = (sources != targets) & usable[sources] & usable[targets]
    keys, places = np.unique(keys_of(sources, targets, len(usable))[apart], return_inverse=True)
    return keys, np.bincount(places, first_graph(linear, found)[apart], len(keys)) > 0


def _chance(model: "MixedModel", seed: int, pool: Pool) -> Chance:
    """Shuffle the Gaussian nodes alone. The others' likelihoods allow for their own distributions."""
    sample, gaussian = model.sample, ~model.sample.linked
    moments = Moments(sample.moments.mean, sample.moments.sd * gaussian)
    return measure_chance(replace(sample, usable=sample.usable & gaussian, moments=moments), seed, pool)
