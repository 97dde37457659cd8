"""The numbers, against dense formulas and scikit-learn."""

import numpy as np
import pytest
from scipy.special import ndtri
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import nodewise
from nodewise.estimation.data.normal import Normal
from nodewise.estimation.models.gaussian.dempster import precision_with_zeros
from nodewise.estimation.simulation import simulate
from nodewise.preparation.steps.normal_scores import NormalScores
from nodewise.runtime.pool import SERIAL


def dense_precision(model):
    entries, upper = model["precision"], np.zeros((len(model["means"]),) * 2)
    upper[entries["rows"], entries["columns"]] = entries["values"]
    return (upper + np.triu(upper, 1).T) / np.outer(model["scales"], model["scales"])


@pytest.mark.parametrize(("n", "share"), [(200, 0.0), (200, 0.15), (200, 1.0), (16, 0.05)])
def test_the_precision_solves_the_likelihood_equations(n, share):
    correlation = np.corrcoef(simulate("random", n, 20, 0).values.T)
    graph = np.triu(np.random.default_rng(0).random((20, 20)) < share, 1)
    graph |= graph.T
    precision, free = precision_with_zeros(correlation, graph, n, SERIAL), graph | np.eye(20, dtype=bool)
    assert not precision[~free].any()
    assert np.linalg.inv(precision)[free] == pytest.approx(correlation[free], abs=1e-7)


def test_a_graph_too_dense_for_its_rows_still_has_a_precision():
    precision = np.array(
        nodewise.fit(simulate("band", 10, 30, 0).values, penalty=0.001, matrices=True)["matrices"]["precision"]
    )
    assert 0 < np.linalg.eigvalsh(precision)[0] < precision.max() < 100


def test_the_precision_of_stocks_is_positive_definite(shared_data):
    matrices = nodewise.fit(shared_data / "stocks.csv", prepare="none", matrices=True, diagnostics=False)["matrices"]
    precision = np.array(matrices["precision"])
    assert np.linalg.eigvalsh(precision)[0] > 0
    assert np.array_equal(precision != 0, np.array(matrices["or"]) + np.eye(len(precision)))


def test_each_cell_given_the_present_ones():
    random = np.random.default_rng(1)
    precision = dense_precision(nodewise.fit(simulate("random", 300, 12, 1).values, model=True)["model"])
    covariance, rows = np.linalg.inv(precision), random.standard_normal((40, 12))
    rows[random.random(rows.shape) < np.linspace(0, 0.8, 40)[:, None]] = np.nan
    rows = rows.repeat(2, axis=0) * random.uniform(0.5, 2, (80, 1))
    found = Normal(precision).given(rows)
    for at, row in enumerate(rows):
        present = ~np.isnan(row)
        for cell in range(12):
            others = present & (np.arange(12) != cell)
            slopes = np.linalg.solve(covariance[np.ix_(others, others)], covariance[others, cell])
            assert found.means[at, cell] == pytest.approx(slopes @ row[others], abs=1e-9)
            assert found.variances[at, cell] == pytest.approx(
                covariance[cell, cell] - slopes @ covariance[others, cell]
            )
        if present.any():
            marginal = multivariate_normal(cov=covariance[np.ix_(present, present)])
            assert found.log_densities[at] == pytest.approx(marginal.logpdf(row[present]))


@pytest.mark.parametrize("transform", ["none", "log"])
def test_scores_are_log_densities_in_the_units_of_the_data(transform):
    logs = simulate("chain", 350, 4, 2).values * [1, 0.1, 2, 0.5] + 3
    values = np.exp(logs) if transform == "log" else logs
    normal = multivariate_normal(logs[:200].mean(axis=0), np.cov(logs[:200].T, bias=True))
    expected = normal.logpdf(logs[200:]) - logs[200:].sum(axis=1) * (transform == "log")
    estimator = nodewise.NodewiseLasso(0.0, transform=transform).fit(values[:200])
    assert estimator.score_samples(values[200:]) == pytest.approx(expected, abs=1e-5)


def test_the_density_of_ranked_columns_and_levels_adds_up_to_one():
    values = simulate("chain", 400, 2, 3).values
    table = {"amount": np.exp(values[:, 0]), "kind": np.array(["a", "b", "c"])[np.digitize(values[:, 1], [-0.5, 0.5])]}
    pd = pytest.importorskip("pandas")
    estimator, grid = nodewise.NodewiseLasso(transform="rank").fit(pd.DataFrame(table)), np.arange(-2, 60, 0.005)
    densities = np.exp(estimator.score_samples(pd.DataFrame({"amount": grid, "kind": None})))
    assert densities.sum() * 0.005 == pytest.approx(1, abs=0.01)
    chances = np.exp(estimator.score_samples(pd.DataFrame({"amount": np.nan, "kind": ["a", "b", "c"]})))
    assert chances.sum() == pytest.approx(1)


def test_the_fast_scores_of_many_complete_rows_are_those_of_any_rows():
    values = simulate("hubs", 450, 20, 4).values
    model = nodewise.fit(values[:300], model=True)["model"]
    fast, general = (nodewise.predict(values[300:], model=model, expected=expected) for expected in (False, True))
    for field in ("scores", "p_values", "flagged", "blamed"):
        assert fast[field] == pytest.approx(general[field])
    assert fast["completed"] == general["completed"] == values[300:].tolist()


def test_the_fast_filling_of_plain_numbers_is_that_of_any_rows():
    values = simulate("random", 400, 20, 4).values * 3 + 7
    gappy = np.where(np.random.default_rng(0).random((100, 20)) < np.linspace(0, 1, 100)[:, None], np.nan, values[300:])
    general = nodewise.predict(gappy, model=nodewise.fit(values[:300], model=True))["completed"]
    assert nodewise.NodewiseLasso().fit(values[:300]).impute(gappy) == pytest.approx(np.array(general))


def test_discrete_nodes_agree_with_scikit_learn():
    random = np.random.default_rng(5)
    x = random.standard_normal(3000)
    table = {
        "x": x,
        "yes": (x + random.logistic(size=3000) > 1) * 1.0,
        "kind": np.array(["a", "b", "c"])[(np.outer(x, [0, 1, -1]) + random.gumbel(size=(3000, 3))).argmax(axis=1)],
        "events": random.poisson(np.exp(0.5 + 0.5 * x)),
    }
    apart = [("yes", "kind"), ("yes", "events"), ("kind", "events")]
    model = nodewise.fit(table, count="events", forbidden_edges=apart, transform="none", model=True)["model"]
    result = nodewise.predict(table, model=model, expected=True)
    for name in ("yes", "kind"):
        expected = LogisticRegression(C=1e6).fit(x[:, None], table[name]).predict_proba(x[:, None])
        assert np.transpose(list(result["probabilities"][name].values())) == pytest.approx(expected, abs=0.003)
    means, low, high = (np.array([row[3] for row in result[field]]) for field in ("expected", "lower", "upper"))
    assert means == pytest.approx(
        PoissonRegressor(alpha=0).fit(x[:, None], table["events"]).predict(x[:, None]), rel=0.01
    )
    assert 0.94 < np.mean((low <= table["events"]) & (table["events"] <= high)) < 0.995
    assert {type(row[1]) for row in result["completed"]} == {int}


def test_a_weighted_fit_has_a_weighted_model():
    random = np.random.default_rng(6)
    x = random.standard_normal(3000)
    y, yes = x + random.standard_normal(3000), (x + random.logistic(size=3000) > 0) * 1.0
    weights = np.exp(0.3 * y) * (1 + 3 * yes)
    options = {"weights": "w", "prepare": "none", "model": True}
    model = nodewise.fit({"x": x, "y": y, "w": weights}, **options)["model"]
    assert model["means"] == pytest.approx(np.average([x, y], axis=1, weights=weights))
    assert np.linalg.inv(dense_precision(model)) == pytest.approx(np.cov(x, y, aweights=weights, bias=True), abs=1e-6)
    model = nodewise.fit({"x": x, "yes": yes, "w": weights}, weights="w", model=True)["model"]
    expected = LogisticRegression(C=1e6).fit(x[:, None], yes, weights).predict_proba(x[:, None])[:, 1]
    result = nodewise.predict({"x": x, "yes": yes}, model=model, expected=True)
    assert result["probabilities"]["yes"]["1"] == pytest.approx(expected, abs=0.003)


def test_stored_scores_follow_the_ranks_and_extrapolate():
    column = np.exp(ndtri((np.arange(500) + 0.5) / 500))[:, None]
    step, new = NormalScores.of(np.array([0])).fit_transform(column, None)[0], np.exp(np.linspace(-2, 4, 13))
    scores = step.transform(new[:, None])
    assert scores[:, 0] == pytest.approx(np.log(new), abs=0.15)
    assert step.inverse_transform(scores[:, 0], np.zeros(13, int)) == pytest.approx(new)
    assert (np.abs(step.transform(np.array([[1e4], [-10.0]]))) > 20).all()
