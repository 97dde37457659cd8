"""The choice of the test that a model's pairs get."""

from dataclasses import replace
from itertools import compress
from typing import Literal

import numpy as np

from nodewise.estimation.data.sample import Sample
from nodewise.estimation.graph.edges import edges_of
from nodewise.estimation.inference.confirmed import ConfirmedTest
from nodewise.estimation.inference.exact import exact_test
from nodewise.estimation.inference.neighbourhood import neighbourhood_test
from nodewise.estimation.inference.pair_test import PairTest, Testing
from nodewise.estimation.inference.tails import widened
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.network import select
from nodewise.estimation.selection.auto import Auto
from nodewise.limits import check_limit
from nodewise.runtime.pool import Pool

TestMethod = Literal["auto", "exact", "nodewise"]

ROWS_PER_NODE_FOR_EXACT = 3
"""With fewer, conditioning on all other nodes leaves a test too little power."""

_SUMMARIES = {
    "exact": "Each pair has a t test of its partial correlation given all other nodes.",
    "nodewise": "Each pair is tested from both ends, given the neighbours that the lasso selects for that end. This "
    "assumes that a node has few neighbours.",
}


_FURTHER_TESTS = (
    "A pair with a categorical end is tested on all of its levels at once, given each end's neighbours.",
    "A pair with a discrete end must also pass that end's likelihood-ratio test, given its neighbours.",
    "A pair beside a column with many ties must also pass a test between the normal variables behind the columns.",
)


def testing_of(model: NodeModel, method: TestMethod, most_exact_nodes: int, pool: Pool) -> Testing:
    discrete, coarse = bool(model.linked.any()), model.linear.latent_scale is not None
    if not discrete and not coarse:
        return _linear_testing(model.sample, method, most_exact_nodes, pool)
    linear = _linear_testing(model.linear, method, most_exact_nodes, pool.part(0.0, 0.3))
    if not model.coding.contrasts and linear.sample is not model.sample:
        model = model.on(linear.sample, pool)
    model, _, lasso = select(model, Auto(), pool.part(0.3, 1.0))
    skewed = model.coding.owners[np.empty(0, np.int64) if linear.widened_for is None else linear.widened_for]
    skewed = skewed[~model.sample.linked[skewed]]
    said = (True, bool(model.coding.contrasts), discrete, coarse)
    summary = " ".join(compress((linear.summary, *_FURTHER_TESTS), said))
    test = ConfirmedTest(model, linear.test, edges_of(lasso.coefficients).keys)
    return replace(linear, test=test, summary=summary, sample=model.sample, widened_for=skewed if len(skewed) else None)


def _linear_testing(sample: Sample, method: TestMethod, most_exact_nodes: int, pool: Pool) -> Testing:
    test = _exact_if_called_for(sample, method, most_exact_nodes)
    method = "nodewise" if test is None else "exact"
    if test is None:
        sample, test = neighbourhood_test(sample, pool)
    robust = widened(test, sample, pool.silent())
    return Testing(robust or test, method, _SUMMARIES[method], sample, robust.worst_first if robust else None)


def _exact_if_called_for(sample: Sample, method: TestMethod, most_nodes: int) -> PairTest | None:
    if method == "exact":
        check_limit("The number of nodes in exact tests", sample.nodes, most_nodes, "Use test=nodewise.")
        return exact_test(sample)
    if method == "auto" and sample.nodes <= min(most_nodes, sample.effective_n / ROWS_PER_NODE_FOR_EXACT):
        exact = exact_test(sample)
        if sample.nodes <= exact.sizes.typical / ROWS_PER_NODE_FOR_EXACT:  # fewer where cells are missing
            return exact
    return None
