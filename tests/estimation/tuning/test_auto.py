import numpy as np
import pytest

from nodewise import NodewiseLasso
from nodewise.estimation.simulation import FAMILIES, simulate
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
