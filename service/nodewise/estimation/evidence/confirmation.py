"""Second tests of the pairs that stand out by least squares, where their columns call for one. The weaker z counts."""

import numpy as np

from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.graph.edges import Edges
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.pairs import ends_of
from nodewise.runtime.pool import Pool

WORTH_CONFIRMING = 2.2
"""Under this |z| a pair is hardly ever an edge, and a second test would only cost time."""


class Confirmation:
    """Tests some pairs under one graph after another, and repeats a test only if an end's neighbours changed."""

    def __init__(self, model: NodeModel, keys: Indices, sizes: Floats, pool: Pool) -> None:
        sample, self._ends = model.sample, np.array(ends_of(keys, model.sample.p))
        self._model, self._keys, self._sizes, self._pool = model, keys, sizes, pool
        self.by_likelihood = (model.linked[self._ends] & sample.design.allows(self._ends, self._ends[::-1])).any(axis=0)
        """The pairs that have a discrete end which may be regressed on the other."""
        self._graph, self._likelihoods = np.zeros(len(keys), bool), np.full(len(keys), np.inf)

    def confirmed(self, z: Floats, graph: Mask) -> Floats:
        if not self.by_likelihood.any():
            return z
        model, changed = self._model, np.zeros(self._model.sample.p, bool)
        changed[self._ends[:, graph != self._graph]] = True
        self._graph, self._likelihoods[changed[self._ends].any(axis=0)] = graph.copy(), np.inf
        if (due := self.by_likelihood & (np.abs(z) > WORTH_CONFIRMING) & (self._likelihoods == np.inf)).any():
            from nodewise.estimation.evidence.likelihood import likelihood_scores

            neighbours = Edges.of(self._keys[graph], model.sample.p).terms(model.sample.design)
            self._likelihoods[due] = likelihood_scores(model, neighbours, self._ends[:, due], self._pool)
        return np.clip(z, -self._likelihoods, self._likelihoods)
