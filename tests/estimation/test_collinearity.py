import numpy as np
import pytest

from nodewise.errors import Cancelled
from nodewise.estimation.data import gram
from nodewise.estimation.data.collinearity import dependent_columns
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.data.sample import from_rows
from nodewise.estimation.design import Design
from nodewise.runtime.pool import Pool
from tests.reference import chain, factors


@pytest.fixture(params=["from the matrix", "from float32 tiles"])
def collinear(request, monkeypatch):
    monkeypatch.setattr(gram, "prefers_matrix", lambda n, p: request.param == "from the matrix")
    return lambda X: from_rows(Rows(X), Design(), Pool()).collinear


@pytest.mark.parametrize("p", [1, 63, 64, 65, 1100])
@pytest.mark.parametrize(("kind", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-4)])
def test_the_factor_is_lapacks(p, kind, tolerance):
    X = np.random.default_rng(p).standard_normal((2 * p, p))
    matrix = X.T @ X / len(X)
    upper = np.triu(matrix).astype(kind)
    assert list(dependent_columns(upper, 1e-10, Pool(2))) == []
    assert np.abs(np.triu(upper) - np.linalg.cholesky(matrix).T).max() < tolerance


def test_the_factorisation_can_be_cancelled():
    def cancel():
        raise Cancelled("Stopped.")

    with pytest.raises(Cancelled):
        list(dependent_columns(np.eye(200), 1e-10, Pool(check=cancel)))


@pytest.mark.parametrize("n", [305, 400])
def test_each_combination_is_found_with_its_sources(collinear, n):
    X = chain(n, 300)
    X[:, 5] = 2.0
    X[:, 64] = X[:, 0] - 3 * X[:, 63]
    X[:, 127] = X[:, 64] + X[:, 100]
    X[:, 200] = -X[:, 7]
    X[:, 299] = X[:, 130:199].sum(axis=1)
    assert collinear(X) == {64: (0, 63), 127: (0, 63, 100), 200: (7,), 299: tuple(range(130, 199))}


@pytest.mark.parametrize("kind", ["dummies", "shares", "total of one factor"])
def test_float32_does_not_hide_a_relation_between_all_columns(collinear, kind):
    p, values = 150, np.random.default_rng(0).lognormal(size=(300, 150))
    if kind == "dummies":
        X = np.tile(np.eye(p), (2, 1))
    elif kind == "shares":
        X = values / values.sum(axis=1, keepdims=True)
    else:
        X = values + 10 * values[:, -1:]
        X[:, -1] = X[:, :-1].sum(axis=1)
    assert collinear(X) == {p - 1: tuple(range(p - 1))}


@pytest.mark.parametrize("X", [chain(400, 300), chain(205, 200), factors(400, 200, noise=1e-3)])
def test_columns_of_full_rank_are_all_kept(collinear, X):
    assert np.linalg.matrix_rank(X - X.mean(axis=0)) == X.shape[1]
    assert collinear(X) == {}


@pytest.mark.parametrize("varying", [0, 1, 140])
def test_a_wide_table_of_mostly_constant_columns(collinear, varying):
    X = np.zeros((200, 400))
    X[:, : 2 * varying : 2] = chain(200, 140)[:, :varying]
    X[:, 399] = X[:, 0] + X[:, 2]
    assert collinear(X) == {0: {}, 1: {399: (0,)}, 140: {399: (0, 2)}}[varying]
