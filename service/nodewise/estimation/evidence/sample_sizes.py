"""How many rows stand behind each pair's test. The allowance for missing cells is our own."""

from typing import NamedTuple

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.cholesky import DEPENDENT
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.graph.edges import Edges
from nodewise.estimation.models.gaussian.refit import refit
from nodewise.runtime.pool import Pool


class Observations(NamedTuple):
    n: float
    overlaps: Floats | None = None
    """Where cells are missing, the number of rows that each pair shares."""
    inflations: Floats | None = None
    """Then also the factor by which missing cells raise the variance of each node's residual."""

    @property
    def typical(self) -> float:
        return self.n if self.inflations is None else float(self.n / np.median(self.inflations) ** 2)

    def between(self, rows: Indices, columns: Indices) -> Floats:
        if self.overlaps is None or self.inflations is None:
            return np.full((len(rows), len(columns)), float(self.n))
        effective = self.n / np.outer(self.inflations[rows], self.inflations[columns])
        return np.minimum(effective, self.overlaps[np.ix_(rows, columns)])


def given_graph(sample: Sample, edges: Edges, stand_in_unexplained: Floats, pool: Pool) -> Observations:
    """For regressions of each node on its neighbours."""
    if sample.overlaps is None:
        return Observations(sample.effective_n)
    fit, nodes = refit(sample, edges, stand_in_unexplained, pool), np.flatnonzero(sample.usable)
    slopes = fit.coefficients.dense()[np.ix_(nodes, nodes)]
    return with_missing_cells(sample, nodes, slopes, np.maximum(fit.unexplained[nodes], DEPENDENT))


def with_missing_cells(sample: Sample, nodes: Indices, slopes: Floats, unexplained: Floats) -> Observations:
    """`slopes` and `unexplained` are the regressions among `nodes`, one a row, with a zero diagonal.

    A gap in a neighbour also blurs a node's residual, so the rows that a pair shares overstate what is known. With
    pairwise correlations the neighbour's whole variance is lost; the likelihood loses only what others do not explain.
    """
    assert sample.overlaps is not None
    present, inflations = sample.overlaps.diagonal()[nodes] / sample.n, np.ones(sample.p)
    if sample.gaps == "pairwise":
        odds = 1 / present - 1
        inflations[nodes] = 1 + (odds + slopes**2 @ odds) / unexplained
    else:
        inflations[nodes] = (1 + slopes**2 @ ((1 / present - 1) * unexplained) / unexplained) / present
    return Observations(sample.effective_n, sample.overlaps * (sample.effective_n / sample.n), inflations)
