import numpy as np
import pytest
from scipy.stats import norm
from sklearn.linear_model import lasso_path
from sklearn.model_selection import KFold

import nodewise
from nodewise.estimation.resampling.replicates import Replicate
from nodewise.estimation.resampling.scheme import RowScheme
from nodewise.estimation.selection import RULES
from tests.reference import chain, kkt_violation, sklearn_coefficients, standardised

X = chain(90, 8, seed=3)
TUNED = [rule for rule in RULES if rule != "fixed"]


def fit(data=X, **options):
    return nodewise.fit(data, matrices=True, **options)


def penalties(result):
    return np.array([node["penalty"] for node in result["nodes"]])


def grid_for(data, steps=70):
    return np.abs(np.corrcoef(data.T) - np.eye(data.shape[1])).max() * (1 + 1e-9) * 0.9 ** np.arange(steps)


def node_path(Z, node, grid):
    return lasso_path(np.delete(Z, node, axis=1), Z[:, node], alphas=grid, tol=1e-12, max_iter=10**5)[1]


@pytest.mark.parametrize("data", [X, chain(30, 120, link=0.8)])
@pytest.mark.parametrize("tuning", TUNED)
def test_each_rule_reports_an_optimal_fit_and_its_grounds(tuning, data):
    result = fit(data, tuning=tuning)
    assert result["tuning"]["rule"] == result["settings"]["tuning"] == tuning
    assert result["tuning"]["evidence"]
    assert kkt_violation(data, np.array(result["matrices"]["coefficients"]), penalties(result)) < 1e-7


def test_theory():
    assert penalties(fit(tuning="theory", alpha=0.1)) == pytest.approx(norm.ppf(1 - 0.1 / 128) / np.sqrt(90))


@pytest.mark.parametrize("data", [X, chain(30, 60, link=0.9)])
def test_scaled_penalties_match_their_own_residuals(data):
    result, Z, (n, p) = fit(data, tuning="scaled"), standardised(data), data.shape
    sd = (Z - Z @ np.array(result["matrices"]["coefficients"]).T).std(axis=0)
    assert penalties(result) == pytest.approx(sd * np.sqrt(2 * np.log(p) / n), rel=1e-6)


def test_ric_over_all_shifts():
    Z = standardised(X)
    expected = min(np.abs(np.roll(Z, shift, axis=0).T @ Z / 90).max() for shift in range(1, 90))
    assert penalties(fit(tuning="ric", rotations=89)) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("shared", [False, True])
def test_ebic(shared):
    Z, grid, scores = standardised(X), grid_for(X), []
    for node in range(8):
        B = node_path(Z, node, grid)
        rss = ((Z[:, [node]] - np.delete(Z, node, axis=1) @ B) ** 2).mean(axis=0)
        scores.append(90 * np.log(rss) + (B != 0).sum(axis=0) * (np.log(90) + 2 * 0.5 * np.log(7)))
    best = np.sum(scores, axis=0).argmin() if shared else np.argmin(np.round(scores, 9), axis=1)
    assert penalties(fit(tuning="ebic", gamma=0.5, shared_penalty=shared)) == pytest.approx(grid[best])


@pytest.mark.parametrize("choice", ["minimum", "one_se"])
@pytest.mark.parametrize("data", [X, chain(600, 6), chain(40, 104, link=0.9)])
def test_cross_validation_with_scaling_learnt_in_each_fold(data, choice):
    result = fit(data, tuning="cv", folds=5, cv_choice=choice, shared_penalty=True, seed=4)
    grid, errors = np.array(result["tuning"]["curve"]["penalties"]), []
    for train, test in KFold(5, shuffle=True, random_state=4).split(data):
        mean, sd = data[train].mean(axis=0), data[train].std(axis=0)
        Z, T = (data[train] - mean) / sd, (data[test] - mean) / sd
        by_node = [
            ((T[:, [j]] - np.delete(T, j, axis=1) @ node_path(Z, j, grid)) ** 2).mean(axis=0) for j in range(Z.shape[1])
        ]
        errors.append((sd / data.std(axis=0)) ** 2 @ by_node / Z.shape[1])
    means, standard_errors = np.mean(errors, axis=0), np.std(errors, axis=0, ddof=1) / np.sqrt(5)
    assert result["tuning"]["curve"]["values"] == pytest.approx(means, abs=1e-6)
    allowed = means.min() + (choice == "one_se") * standard_errors[means.argmin()]
    assert result["tuning"]["penalty"] == grid[means <= allowed][0]


def test_stars():
    data = chain(100, 15, seed=2)
    tuning = fit(data, tuning="stars", subsamples=6, seed=9)["tuning"]
    subsamples = [data[RowScheme(100).subsample(80, Replicate(number, 9, 0, None).random())] for number in range(6)]
    expected = []
    for penalty in tuning["curve"]["penalties"]:
        chosen = [sklearn_coefficients(rows, penalty) != 0 for rows in subsamples]
        f = np.mean([B | B.T for B in chosen], axis=0)[np.triu_indices(15, 1)]
        expected.append(np.mean(4 * f * (1 - f)))
    assert tuning["curve"]["values"] == pytest.approx(expected)
    assert tuning["penalty"] == tuning["curve"]["penalties"][np.argmax(np.array(expected) >= 0.1) - 1]


@pytest.mark.parametrize("tuning", ["cv", "stars", "ric"])
def test_the_seed_decides(tuning):
    first, again, other = (fit(tuning=tuning, seed=seed)["tuning"] for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("tuning", TUNED)
@pytest.mark.parametrize(
    "data",
    [
        np.column_stack([X, np.arange(90) == 3]),
        np.ones((6, 3)),
        np.column_stack([X[:, 0], np.ones(90)]),
        np.column_stack([X[:, 0], X[:, 0]]),
        X[:4, :2],
        np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]]),
    ],
    ids=["rare", "all constant", "one varies", "copy", "smallest", "orthogonal"],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_data_does_not_fail_a_rule(data, tuning):
    result = fit(data, tuning=tuning)
    assert np.isfinite(penalties(result)).all()
    assert result["diagnostics"]["convergence"]["converged"]


@pytest.mark.parametrize("tuning", ["auto", "ebic", "cv"])
def test_unstandardised_tuning_does_not_depend_on_a_common_unit(tuning):
    small, large = (fit(X * unit, tuning=tuning, standardize=False) for unit in (1e-6, 1e5))
    assert small["adjacency"] == large["adjacency"]
    assert len(small["edges"]) >= 7
    assert penalties(small) * 1e22 == pytest.approx(penalties(large))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 0.5}, "gamma has no effect with tuning='auto'"),
        ({"penalty": 0.1, "tuning": "cv"}, "penalty has no effect with tuning='cv'"),
        ({"tuning": "fixed"}, "needs penalty"),
        ({"tuning": "ric", "standardize": False}, "standardize=False does not go with tuning='ric'"),
        ({"node_penalties": [0.1, 0.2]}, "2 values, but there are 8 nodes"),
        ({"tuning": "cv", "folds": 91}, "only 90 rows"),
        ({"tuning": "stars", "subsamples": 10**6}, "limit is 10,000"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message):
    with pytest.raises(nodewise.InputError, match=message):
        fit(**options)
