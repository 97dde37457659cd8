import numpy as np
import pytest

import nodewise
from nodewise.estimation.simulation import FAMILIES, simulate
from tests.reference import chain, standardised


@pytest.mark.parametrize("rule", ["or", "and"])
def test_sizes_come_from_least_squares_on_the_reported_graph(rule):
    X = chain(60, 9)
    model, Z = nodewise.NodewiseLasso(0.15, rule=rule).fit(X), standardised(X)
    graph, B = getattr(model, f"adjacency_{rule}_").toarray() > 0, np.zeros((9, 9))
    for j in range(9):
        B[j, graph[j]] = np.linalg.lstsq(Z[:, graph[j]], Z[:, j])[0]
    variances = ((Z - Z @ B.T) ** 2).sum(axis=0) / (60 - graph.sum(axis=1) - 1)
    assert model.partial_correlation_.toarray() == pytest.approx(np.sign(B) * np.sqrt(np.maximum(B * B.T, 0)))
    assert model.residual_variance_ == pytest.approx(variances)
    assert model.r_squared_ == pytest.approx(1 - variances / Z.var(axis=0, ddof=1))


@pytest.mark.parametrize("family", FAMILIES)
def test_default_weights_approach_the_true_partial_correlations(family):
    drawn = simulate(family, 20_000, 30, seed=11)
    truth = np.zeros((30, 30))
    truth[drawn.sources, drawn.targets] = drawn.weights
    weights = nodewise.NodewiseLasso().fit(drawn.values).partial_correlation_.toarray()
    assert np.abs(weights - truth - truth.T).max() < 0.035


def test_the_lasso_stands_in_where_there_are_too_many_neighbours():
    result = nodewise.fit(chain(12, 40), penalty=0.02, diagnostics=False)
    assert [node["refitted"] for node in result["nodes"]] == [node["degree"] <= 6 for node in result["nodes"]]
    assert not all(node["refitted"] for node in result["nodes"])
    assert all(abs(edge["weight"]) <= 1 for edge in result["edges"])
