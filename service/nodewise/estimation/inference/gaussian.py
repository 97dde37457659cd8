"""The choice between the Gaussian model's two tests."""

from nodewise.estimation.data.sample import Sample
from nodewise.estimation.inference.exact import exact_test
from nodewise.estimation.inference.neighbourhood import neighbourhood_test
from nodewise.estimation.inference.pair_test import PairTest, Testing
from nodewise.estimation.inference.tails import widened
from nodewise.estimation.models.base import TestMethod
from nodewise.limits import check_limit
from nodewise.runtime.pool import Pool

ROWS_PER_NODE_FOR_EXACT = 3

_SUMMARIES = {
    "exact": "Each pair has a t test of its partial correlation given all other nodes.",
    "nodewise": "Each pair is tested from both ends, given the neighbours that the lasso selects for that end. This "
    "assumes that a node has few neighbours.",
}


def gaussian_testing(sample: Sample, method: TestMethod, most_exact_nodes: int, pool: Pool) -> Testing:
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
        if sample.nodes <= exact.observations.typical / ROWS_PER_NODE_FOR_EXACT:  # fewer where cells are missing
            return exact
    return None
