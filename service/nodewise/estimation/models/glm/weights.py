"""Edge weights that can be compared across types: partial correlations between the nodes' columns.

A canonical link leaves residuals that are uncorrelated with the predictors. So least squares of a node on its
neighbours is also that of its fitted means on them: the likelihood's fit, as slopes in the node's own units. Unlike log
odds, these stay finite where levels are separated.
"""

import numpy as np

from nodewise.arrays import Floats
from nodewise.estimation.data.coding import Coding
from nodewise.estimation.data.sample import Sample
from nodewise.estimation.graph.edges import Edges, edges_of
from nodewise.estimation.models.base import Refit
from nodewise.estimation.models.gaussian.refit import refit
from nodewise.estimation.pairs import looked_up
from nodewise.runtime.pool import Pool


def linear_refit(
    sample: Sample, coding: Coding, linear: Sample, edges: Edges, stand_in_unexplained: Floats, pool: Pool
) -> Refit:
    """With a categorical end, the weight is the root mean square of the partial canonical correlations (Cramer's V),
    and a coefficient is the length of the pair's slopes."""
    if not coding.contrasts:
        return refit(sample, edges, stand_in_unexplained, pool)
    owners, widths, count = coding.owners, coding.widths, len(edges.sources)
    between, origins = coding.between_columns(edges, linear.usable)
    fit = refit(linear, between, stand_in_unexplained[owners], pool)
    slopes = edges_of(fit.coefficients)
    products = looked_up(between.keys, slopes.keys, slopes.forward * slopes.backward)
    if (predictors := sample.design.predictors) is not None:
        products = np.where((predictors[edges.sources] & predictors[edges.targets])[origins], products, fit.weights**2)
    ranks = np.bincount(owners, linear.usable)
    squares = np.bincount(origins, products, count) / np.maximum(
        np.minimum(ranks[edges.sources], ranks[edges.targets]), 1
    )
    signed = sample.signed(edges.sources, edges.targets)
    weights = np.where(signed, np.bincount(origins, fit.weights, count), np.sqrt(np.clip(squares, 0.0, 1.0)))
    forward, backward = (
        np.where(signed, np.bincount(origins, side, count), np.sqrt(np.bincount(origins, side**2, count)))
        for side in (looked_up(between.keys, slopes.keys, values) for values in (slopes.forward, slopes.backward))
    )
    coefficients = edges._replace(forward=forward, backward=backward).adjacency()
    return Refit(
        coefficients if predictors is None else coefficients.where(predictors[coefficients.indices]),
        np.bincount(owners, fit.unexplained) / widths,
        np.bincount(owners, ~fit.refitted) == 0,
        weights,
    )
