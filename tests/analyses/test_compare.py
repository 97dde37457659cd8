import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import graphical_lasso

import nodewise
from nodewise.errors import Cancelled
from nodewise.estimation import glasso
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.data.sample import from_rows
from nodewise.estimation.design import Design
from nodewise.runtime.pool import SERIAL, Pool
from tests.reference import chain, factors, pairs

X = np.column_stack([chain(150, 8, seed=1), chain(150, 5, seed=2), chain(150, 1, seed=3)])[:, np.arange(14) * 5 % 14]


def whole_glasso(penalty):
    return graphical_lasso(np.corrcoef(X.T), penalty, tol=1e-9, enet_tol=1e-12, max_iter=1000)[1]


def weights(result, method):
    matrix = np.zeros((len(result["names"]),) * 2)
    for edge in result["methods"][method]["edges"]:
        matrix[result["names"].index(edge["source"]), result["names"].index(edge["target"])] = edge["weight"]
    return matrix


@pytest.mark.parametrize("penalty", [0.3, 0.05, 0])
def test_components_give_the_graphical_lasso_of_the_whole(penalty):
    precision = whole_glasso(penalty)
    expected = np.triu(-precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal())), 1)
    assert np.count_nonzero(expected) > 8
    np.testing.assert_allclose(weights(nodewise.compare(X, glasso_penalty=penalty), "glasso"), expected, atol=1e-6)


@pytest.mark.parametrize("gamma", [0, 0.5])
def test_the_default_penalty_minimises_the_extended_bic(gamma):
    tuning = nodewise.compare(X, glasso_gamma=gamma)["methods"]["glasso"]["tuning"]
    scores = []
    for precision in map(whole_glasso, tuning["curve"]["penalties"]):
        misfit = 150 * (np.sum(precision * np.corrcoef(X.T)) - np.linalg.slogdet(precision)[1] - 14)
        scores.append(misfit + np.count_nonzero(np.triu(precision, 1)) * (np.log(150) + 4 * gamma * np.log(14)))
    assert tuning["curve"]["values"] == pytest.approx(scores, abs=0.1)
    assert 0 < np.argmin(scores) < len(scores) - 1
    assert tuning["penalty"] == tuning["curve"]["penalties"][np.argmin(scores)]


def test_with_more_columns_than_rows_the_answer_meets_its_optimality_conditions():
    values = factors(25, 60, noise=0.3)
    [block] = glasso.at_penalty(from_rows(Rows(values), Design(), SERIAL), 0.1, SERIAL).blocks
    precision, slack = np.linalg.inv(block.estimate), block.estimate - np.corrcoef(values.T)
    edges = (np.abs(precision) > 1e-5) & ~np.eye(60, dtype=bool)
    assert np.abs(slack).max() < 0.1 + 1e-7
    np.testing.assert_allclose(slack[edges], 0.1 * np.sign(precision[edges]), atol=1e-7)


def test_a_known_pair_has_no_penalty_and_a_forbidden_one_no_edge():
    values, design = chain(200, 6), Design(known=np.array([[0, 5], [5, 0]]), forbidden=np.array([[1, 2], [2, 1]]))
    fit = glasso.at_penalty(from_rows(Rows(values), design, SERIAL), 0.2, SERIAL)
    assert fit.blocks[0].estimate[0, 5] == pytest.approx(np.corrcoef(values.T)[0, 5])
    assert 0 * 6 + 5 in fit.keys
    assert 1 * 6 + 2 not in fit.keys


def test_graphs_and_overlaps_agree_with_the_other_analyses():
    result = nodewise.compare(X, penalty=0.1, fdr=0.2)
    methods = result["methods"]
    assert methods["nodewise"]["edges"] == nodewise.fit(X, penalty=0.1)["edges"]
    graphs = {
        "nodewise_or": pairs(methods["nodewise"]["edges"]),
        "nodewise_and": pairs(nodewise.fit(X, penalty=0.1, rule="and")["edges"]),
        "glasso": pairs(methods["glasso"]["edges"]),
        "ols": pairs(nodewise.inference(X, fdr=0.2)["edges"]),
    }
    assert pairs(methods["ols"]["edges"]) == graphs["ols"]
    assert len(result["overlaps"]) == 6
    for overlap in result["overlaps"]:
        first, second = graphs[overlap["first"]], graphs[overlap["second"]]
        counts = (len(first & second), len(first - second), len(second - first))
        assert (overlap["shared"], overlap["only_first"], overlap["only_second"]) == counts
        assert overlap["jaccard"] == pytest.approx(counts[0] / sum(counts))


@pytest.mark.parametrize(
    ("options", "lost"), [({}, "ols"), ({"penalty": 0}, "nodewise"), ({"glasso_penalty": 0}, "glasso")]
)
def test_an_undefined_method_leaves_the_others(options, lost):
    for name, method in nodewise.compare(chain(20, 30), **options)["methods"].items():
        assert method["available"] == ("edges" in method) == (name not in (lost, "ols"))
        assert method["available"] or "more rows than columns" in method["reason"]


@pytest.mark.parametrize(
    ("limit", "value", "reason"),
    [("MOST_NODES", 5, "take too long"), ("MOST_SECONDS", -1, "did not finish"), ("_MOST_SWEEPS", 1, "not converge")],
)
def test_the_graphical_lasso_gives_up_with_a_reason(monkeypatch, limit, value, reason):
    monkeypatch.setattr(glasso, limit, value)
    methods = nodewise.compare(X)["methods"]
    assert reason in methods["glasso"]["reason"]
    assert [methods[name]["available"] for name in methods] == [True, False, True]


def test_a_cancellation_is_heard_inside_one_graphical_lasso():
    sample, calls = from_rows(Rows(X), Design(), SERIAL), []

    def check():
        calls.append(None)
        if len(calls) > 2:
            raise Cancelled("Stopped.")

    with pytest.raises(Cancelled):
        glasso.at_penalty(sample, 0.01, Pool(1, check))


def test_redundant_columns_and_correlation_input_change_nothing():
    plain = nodewise.compare(X)
    wider = nodewise.compare(np.column_stack([X, np.ones(150), X[:, 0] + X[:, 1]]))
    from_matrix = nodewise.compare(np.corrcoef(X.T), n_samples=150)
    for method in ("glasso", "ols"):
        np.testing.assert_allclose(weights(wider, method), np.pad(weights(plain, method), (0, 2)), atol=1e-6)
        np.testing.assert_allclose(weights(from_matrix, method), weights(plain, method), atol=1e-6)


def test_constant_data_has_three_empty_graphs():
    result = nodewise.compare(np.ones((6, 3)))
    assert [method["edges"] for method in result["methods"].values()] == [[], [], []]


def test_a_wrong_option_is_an_error():
    with pytest.raises(nodewise.InputError, match="node_penalties has 2 values"):
        nodewise.compare(X, node_penalties=[0.1, 0.1])


def test_categories_leave_the_nodewise_method_alone():
    values = np.column_stack([X[:, :3], np.arange(150) % 3])
    methods = nodewise.compare(values, categorical=["V4"])["methods"]
    assert [method["available"] for method in methods.values()] == [True, False, False]
    assert "'V4' have no order" in methods["glasso"]["reason"]


def test_polychoric_correlations_give_the_graph_of_qgraphs_ebicglasso(shared_data):
    result = nodewise.compare(shared_data / "wenchuan.csv", polychoric=True)
    expected = np.triu(pd.read_csv(shared_data.parent / "peers" / "wenchuan-ebicglasso.csv", index_col=0), 1)
    np.testing.assert_array_equal(weights(result, "glasso") != 0, expected != 0)
    np.testing.assert_allclose(weights(result, "glasso"), expected, atol=1e-3)
