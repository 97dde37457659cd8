from pathlib import Path

import numpy as np
import pytest

from nodewise import NodewiseLasso, fit
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.data.sample import from_rows
from nodewise.estimation.design import Design
from nodewise.estimation.models.gaussian.model import GaussianModel
from nodewise.estimation.network import estimate
from nodewise.estimation.selection.auto import Auto
from nodewise.estimation.simulation import FAMILIES, simulate
from nodewise.runtime.pool import SERIAL
from tests.reference import chain, f1, factors, kkt_violation

pytestmark = pytest.mark.filterwarnings("ignore::nodewise.NodewiseWarning")

NOISES = {
    "gaussian": lambda random, shape: random.standard_normal(shape),
    "log-normal": lambda random, shape: random.lognormal(size=shape),
    "very skewed": lambda random, shape: random.lognormal(sigma=2, size=shape),
    "rare events": lambda random, shape: (random.random(shape) < 0.1).astype(float),
}


def edges(model):
    return {(j, k) for j, k in zip(*model.adjacency_or_.nonzero(), strict=True) if j < k}


@pytest.mark.parametrize("shape", [(4, 50), (10, 500), (30, 30), (100, 200), (150, 400), (2000, 20)])
@pytest.mark.parametrize("noise", NOISES)
def test_noise_stays_next_to_empty(noise, shape):
    random = np.random.default_rng(2027)
    assert np.mean([len(edges(NodewiseLasso().fit(NOISES[noise](random, shape)))) for _ in range(8)]) <= 2


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("X", [chain(100, 20) * np.arange(1, 21), chain(40, 150), factors(60, 130), chain(500, 2)])
def test_the_result_is_a_lasso_fit_at_the_reported_penalties(X, standardize):
    model = NodewiseLasso(standardize=standardize).fit(X)
    assert model.coef_.nnz > 0
    assert kkt_violation(X, model.coef_.toarray(), model.penalties_, standardize) < 1e-7


def test_it_finds_truer_graphs_than_ric():
    scores = []
    for family in FAMILIES:
        for n, p in [(100, 100), (500, 30), (150, 200)]:
            drawn = simulate(family, n, p, seed=77)
            truth = set(zip(drawn.sources, drawn.targets, strict=True))
            scores.append([f1(edges(NodewiseLasso(tuning=rule).fit(drawn.values)), truth) for rule in ("auto", "ric")])
    auto, ric = np.mean(scores, axis=0)
    assert auto > ric + 0.03


def test_columns_that_can_stand_in_for_each_other_keep_their_edges():
    graph = NodewiseLasso().fit(factors(70, 600, noise=0.5)).adjacency_or_
    assert (graph.sum(axis=1) == 0).mean() < 0.03


def test_causes_of_one_effect_are_joined_though_uncorrelated():
    X = np.random.default_rng(0).standard_normal((3000, 6))
    X[:, 5] += X[:, :5].sum(axis=1)
    assert len(edges(NodewiseLasso().fit(X))) == 15


def questionnaire(n, seed):
    """Four scales of six items, with weak and mostly positive edges, and the truth."""
    random, scale = np.random.default_rng(seed), np.arange(24) // 6
    within = (scale[:, None] == scale) & (random.random((24, 24)) < 0.8)
    across = (random.random((24, 24)) < 0.2) * random.choice([-1, 1], (24, 24))
    partial = np.triu(np.where(within, random.uniform(0.06, 0.22, (24, 24)), 0.07 * across), 1)
    root = np.linalg.cholesky(np.linalg.inv(np.eye(24) - partial - partial.T))
    return random.standard_normal((n, 24)) @ root.T, set(zip(*np.nonzero(partial), strict=True))


def sparse(n, seed):
    drawn = simulate(list(FAMILIES)[seed % len(FAMILIES)], n, 80, seed)
    return drawn.values, set(zip(drawn.sources, drawn.targets, strict=True))


def ends(pair):
    return int(pair["source"][1:]) - 1, int(pair["target"][1:]) - 1


@pytest.mark.parametrize(("problem", "n"), [(questionnaire, 500), (sparse, 150)])
def test_probabilities_are_calibrated(problem, n):
    seen = []
    for seed in range(30):
        values, truth = problem(n, seed)
        result = fit(values, diagnostics=False)
        seen += [(pair["probability"], ends(pair) in truth) for pair in result["edges"] + result["unselected"]]
    stated, real = np.transpose(seen)
    bins = np.digitize(stated, [0.3, 0.5, 0.7, 0.9])
    assert stated[bins == 0].mean() - 0.1 < real[bins == 0].mean() < real[bins == 1].mean()
    for at in range(1, 5):
        assert real[bins == at].mean() == pytest.approx(stated[bins == at].mean(), abs=0.1)


def test_the_summary_counts_the_graph():
    result = fit(Path(__file__).parents[2] / "inputs" / "sparse-overshoot.csv", transform="rank", prepare="none")
    count, evidence = len(result["edges"]), result["tuning"]["evidence"]
    assert f" {count:,} edges" in result["tuning"]["summary"]
    assert evidence["accepted_pairs"] == count
    assert evidence["expected_by_chance"] == pytest.approx(sum(1 - edge["probability"] for edge in result["edges"]))


def test_a_rule_that_never_settles_warns():
    findings = fit(Path(__file__).parents[2] / "inputs" / "stars-6-rows.csv", tuning="stars")["diagnostics"]["findings"]
    assert [finding["severity"] for finding in findings if finding["code"] == "grid_edge"] == ["warning"]


def test_strength_sums_weight_times_probability_over_the_listed_pairs():
    result = fit(questionnaire(300, 1)[0])
    assert result["unselected"]
    assert not set(map(ends, result["edges"])) & set(map(ends, result["unselected"]))
    strengths = np.zeros(24)
    for pair in result["edges"] + result["unselected"]:
        strengths[list(ends(pair))] += abs(pair["weight"]) * pair["probability"]
    assert [node["strength"] for node in result["nodes"]] == pytest.approx(strengths)


def designed(values, design):
    network = estimate(GaussianModel(from_rows(Rows(values), design, SERIAL)), Auto(), "or", SERIAL)
    posterior, found = network.choice.posterior, network.edges
    chances = dict(zip(zip(found.sources, found.targets, strict=True), posterior.of(found.keys), strict=True))
    likely = posterior.keys[posterior.probabilities > 0.5]
    return chances, set(zip(*np.divmod(likely, values.shape[1]), strict=True))


def test_known_pairs_are_certain_and_conditioned_on_and_forbidden_ones_are_never_likely():
    known = np.array([[0, 1], [1, 2], [2, 3], [3, 4], [0, 7]])
    design = Design(known=np.vstack([known, known[:, ::-1]]), forbidden=np.array([[6, 7], [7, 6]]))
    found, likely = designed(chain(400, 8), design)
    assert [found[pair] for pair in map(tuple, known)] == [1] * 5
    assert not {(0, 2), (1, 3), (2, 4), (6, 7)} & {*found, *likely}


def test_pairs_with_one_regression_are_judged_by_it():
    causes, responses = chain(300, 30), np.arange(50) >= 30
    effects = 0.5 * causes[:, :20] + np.random.default_rng(3).standard_normal((300, 20))
    found, _ = designed(np.hstack([causes, effects]), Design(responses=responses, predictors=~responses))
    assert f1(set(found), {(j, 30 + j) for j in range(20)}) > 0.9


def test_a_few_predictors_are_not_taken_for_hubs():
    found, _ = designed(chain(100, 3000, 1), Design(predictors=np.isin(np.arange(3000), [2, 48])))
    assert {(1, 2), (2, 3), (47, 48), (48, 49)} <= found.keys()
    assert len(found) <= 8
