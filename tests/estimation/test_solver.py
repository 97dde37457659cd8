import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import lars_path

from nodewise import InputError, NodewiseLasso, penalty_path
from nodewise.estimation.data import gram
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.data.sample import from_rows
from nodewise.estimation.design import Design
from nodewise.estimation.models.gaussian.regressions import homotopy
from nodewise.estimation.sparse import offsets
from nodewise.runtime.pool import SERIAL
from tests.reference import chain, factors, kkt_violation, sklearn_coefficients, standardised

pytestmark = pytest.mark.filterwarnings("ignore::nodewise.NodewiseWarning")

SHAPES = {
    "tall": chain(300, 12),
    "two columns": chain(30, 2),
    "four rows": chain(4, 9),
    "wide": chain(25, 60),
    "wide, from columns": chain(40, 300),
    "square": chain(120, 120),
    "strongly correlated": factors(50, 200),
    "nearly collinear": factors(200, 30, noise=1e-3),
    "binary": (np.random.default_rng(1).random((30, 150)) < 0.5).astype(float),
    "far from zero": chain(200, 8) + 1e9,
    "wide and far from zero": chain(30, 150) + 1e9,
    "mixed units": chain(80, 7) * 10.0 ** np.array([-200, -11, -3, 0, 5, 40, 200]),
    "wide in mixed units": chain(20, 140) * 10.0 ** np.linspace(-150, 150, 140),
}


def dense(X, **options):
    return NodewiseLasso(**options).fit(X).coef_.toarray()


@pytest.mark.parametrize("penalty", [0.4, 0.05, 1e-3, 1e-6])
@pytest.mark.parametrize("shape", SHAPES)
def test_optimality_conditions_hold(shape, penalty):
    model = NodewiseLasso(penalty).fit(SHAPES[shape])
    assert model.coef_.nnz > 0
    assert kkt_violation(SHAPES[shape], model.coef_.toarray(), penalty) < 1e-7
    assert model.kkt_violation_ < 1e-7


@pytest.mark.parametrize("shape", ["tall", "two columns", "wide", "square", "far from zero", "mixed units"])
def test_agrees_with_scikit_learn(shape):
    assert dense(SHAPES[shape], penalty=0.1) == pytest.approx(sklearn_coefficients(SHAPES[shape], 0.1), abs=1e-7)


@pytest.mark.parametrize("shape", [(100, 8), (30, 120)])
def test_centred_only_with_a_penalty_for_each_node(shape):
    X = chain(*shape) * np.linspace(0.2, 30, shape[1]) + 7
    penalties = np.linspace(1, 3, shape[1]) * X.std(axis=0)
    model = NodewiseLasso(node_penalties=penalties, standardize=False).fit(X)
    expected = sklearn_coefficients(X, penalties, scale=False)
    assert np.count_nonzero(expected) > 5
    assert model.coef_.toarray() == pytest.approx(expected, abs=1e-6)
    assert model.intercept_ == pytest.approx(X.mean(axis=0) - expected @ X.mean(axis=0), abs=1e-4)


def test_the_8_bit_screen_gives_the_same_answers(monkeypatch):
    X = factors(60, 300, noise=1.0)
    expected = [dense(X, penalty=0.1), dense(X)]
    monkeypatch.setattr(gram, "_MOST_FINE_NODES", 10)
    monkeypatch.setattr(gram, "_MOST_EXACT_NODES", 10)
    assert dense(X, penalty=0.1) == pytest.approx(expected[0], abs=1e-10)
    assert dense(X) == pytest.approx(expected[1], abs=1e-8)


def test_a_path_equals_separate_fits_in_the_order_given():
    X, penalties = factors(40, 130, noise=1.0), [0.05, 0.6, 0.2]
    path = penalty_path(X, penalties)
    assert path.penalties.tolist() == penalties
    for penalty, coef in zip(penalties, path.coefs, strict=True):
        assert coef.toarray() == pytest.approx(dense(X, penalty=penalty), abs=1e-9)
    assert (path.adjacency(2, "and") != NodewiseLasso(0.2).fit(X).adjacency_and_).nnz == 0


def test_knots_are_those_of_the_lars_path():
    X = factors(90, 110, noise=1.0)
    knots = homotopy(from_rows(Rows(X), Design(), SERIAL), 0.0, 1e9, SERIAL)
    starts, Z = offsets(knots.counts), standardised(X)
    assert (np.diff(knots.degrees) == -1).any(), "some predictor leaves"
    for node in range(0, 110, 9):
        ends = knots.ends[starts[node] : starts[node + 1]]
        alphas = lars_path(np.delete(Z, node, axis=1), Z[:, node], method="lasso")[0]
        assert ends == pytest.approx(alphas[: len(ends)], rel=1e-7)


def test_no_penalty_is_least_squares():
    X = chain(40, 6)
    Z, model = standardised(X), NodewiseLasso(node_penalties=[0, 0, 0.2, 0, 0, 0]).fit(X)
    assert model.coef_.toarray()[0, 1:] == pytest.approx(np.linalg.lstsq(Z[:, 1:], Z[:, 0])[0])
    assert model.coef_.toarray()[2] == pytest.approx(sklearn_coefficients(X, 0.2)[2], abs=1e-8)


def test_no_penalty_is_refused_without_enough_rows():
    with pytest.raises(InputError, match="more rows than columns"):
        NodewiseLasso(0).fit(chain(10, 10))


@pytest.mark.parametrize(("n", "p"), [(80, 6), (30, 130)])
def test_constant_and_copied_columns_are_isolated(n, p):
    X = chain(n, p)
    rounding_noise = np.where(np.arange(n) % 2, 0.1 + 0.2, 0.3)
    model = NodewiseLasso(0.15).fit(np.column_stack([X, np.full(n, 0.1), 3 - 2 * X[:, 1], rounding_noise]))
    assert model.coef_.toarray() == pytest.approx(np.pad(dense(X, penalty=0.15), (0, 3)), abs=1e-10)
    found = {finding["code"]: finding["nodes"] for finding in model.findings_}
    assert found["constant_column"] == [model.names_[p], model.names_[p + 2]]
    assert found["collinear_columns"][0] == model.names_[p + 1]


@pytest.mark.parametrize("penalty", [0, 0.1])
def test_a_total_score_is_set_aside(penalty):
    X = chain(80, 6)
    result = dense(np.column_stack([X, X[:, :4].sum(axis=1)]), penalty=penalty)
    assert result == pytest.approx(np.pad(dense(X, penalty=penalty), (0, 1)), abs=1e-9)


@pytest.mark.parametrize("options", [{}, {"rule": "and"}, {"penalty": 0.2}])
def test_a_total_score_is_set_aside_among_more_columns_than_rows(options):
    X = chain(80, 120)
    result = dense(np.column_stack([X, X[:, :4].sum(axis=1)]), **options)
    assert result == pytest.approx(np.pad(dense(X, **options), (0, 1)), abs=1e-9)


def test_rare_events_that_add_up_by_chance_stay():
    X = np.column_stack([chain(40, 60), np.eye(40)[:, :2], np.eye(40)[:, :2].sum(axis=1)])
    result = dense(X, penalty=0.3)
    assert result[-1, -3:-1].all()
    assert kkt_violation(X, result, 0.3) < 1e-7


def test_a_combination_among_more_columns_than_rows_still_converges():
    X = chain(20, 40)
    X[:, 5] = X[:, 1] + X[:, 2]
    assert kkt_violation(X, penalty_path(X, [1e-4]).coefs[0].toarray(), 1e-4) < 1e-7


def test_the_input_is_left_alone_whatever_its_layout():
    X = chain(50, 240)
    for layout in (np.asfortranarray(X), X[:, ::2], X[::-1, :8], X.astype(np.float32)):
        before = layout.copy()
        assert dense(layout, penalty=0.3) == pytest.approx(dense(before.astype(float, order="C"), penalty=0.3))
        assert (layout == before).all()


@given(st.integers(0, 10**6), st.integers(2, 12), st.floats(0.02, 0.5), st.floats(-8, 8))
def test_order_and_units_do_not_change_the_graph(seed, p, penalty, exponent):
    X, random = chain(40, p, seed), np.random.default_rng(seed)
    order = random.permutation(p)
    changed = X[random.permutation(40)][:, order]
    changed[:, 0] *= 10**exponent
    first, second = NodewiseLasso(penalty).fit(X), NodewiseLasso(penalty).fit(changed)
    for graph in ("adjacency_and_", "adjacency_or_"):
        assert (getattr(first, graph).toarray()[np.ix_(order, order)] == getattr(second, graph).toarray()).all()


@given(st.integers(0, 10**6), st.integers(4, 40), st.integers(2, 130), st.floats(0.01, 0.9))
def test_both_graphs_follow_from_the_coefficients(seed, n, p, penalty):
    model = NodewiseLasso(penalty).fit(chain(n, p, seed))
    chosen = model.coef_.toarray() != 0
    assert (model.adjacency_and_.toarray() == (chosen & chosen.T)).all()
    assert (model.adjacency_or_.toarray() == (chosen | chosen.T)).all()


@pytest.mark.parametrize("shape", [(150, 500), (9000, 60)])
@pytest.mark.parametrize("tuning", ["auto", "ebic", "cv", "stars", "ric", "scaled"])
def test_any_number_of_workers_gives_the_same_numbers(tuning, shape):
    options = {"cv": {"folds": 2}, "stars": {"subsamples": 3}}.get(tuning, {})
    one, three = (NodewiseLasso(tuning=tuning, n_jobs=workers, **options).fit(chain(*shape)) for workers in (1, 3))
    assert one.coef_.nnz > 0
    assert (one.coef_ != three.coef_).nnz == 0
    assert (one.partial_correlation_ != three.partial_correlation_).nnz == 0
