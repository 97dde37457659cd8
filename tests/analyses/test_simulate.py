import numpy as np
import pytest

import nodewise
from nodewise.estimation.simulation import FAMILIES


@pytest.mark.parametrize("family", FAMILIES)
def test_the_data_has_the_stated_partial_correlations(family):
    result = nodewise.simulate(family=family, n_samples=20_000, n_features=12, seed=1)
    X, names, stated = np.array(result["request"]["data"]), result["names"], np.zeros((12, 12))
    for edge in result["edges"]:
        stated[names.index(edge["source"]), names.index(edge["target"])] = edge["weight"]
    precision = np.linalg.inv(np.cov(X.T))
    partial = -precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    assert np.triu(partial, 1) == pytest.approx(stated, abs=0.03)
    assert X.std(axis=0) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(("family", "edges"), [("chain", 39), ("hubs", 36), ("scale_free", 39), ("band", 114)])
def test_edge_counts(family, edges):
    assert len(nodewise.simulate(family=family, n_features=40)["edges"]) == edges


def test_the_seed_decides():
    assert nodewise.simulate(seed=3) == nodewise.simulate(seed=3)
    assert nodewise.simulate(seed=3)["request"] != nodewise.simulate(seed=4)["request"]


def test_outsized_requests_are_refused():
    with pytest.raises(nodewise.LimitError, match="cells"):
        nodewise.simulate(n_samples=10**9)
