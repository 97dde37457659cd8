import numpy as np
import pytest

from nodewise import InputError, NodewiseLasso
from tests.reference import chain

X = chain(400, 10) * np.arange(1, 11)


@pytest.mark.parametrize(
    "options",
    [
        {"penalty": 0.1},
        {"penalty": 2, "standardize": False},
        *({"tuning": rule} for rule in ("auto", "ebic", "scaled", "theory")),
    ],
)
def test_a_covariance_matrix_gives_what_its_rows_give(options):
    from_matrix = NodewiseLasso(n_samples=400, **options).fit(np.cov(X.T, bias=True))
    from_rows = NodewiseLasso(**options).fit(X)
    assert from_matrix.raw_coef_.toarray() == pytest.approx(from_rows.raw_coef_.toarray(), abs=1e-7)


def test_a_singular_matrix_rounded_for_print_is_taken():
    wide = chain(15, 40)
    model = NodewiseLasso(0.4, n_samples=15).fit(np.corrcoef(wide.T).round(3))
    assert model.coef_.toarray() == pytest.approx(NodewiseLasso(0.4).fit(wide).coef_.toarray(), abs=0.02)


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        ([[1, 0.5], [0.3, 1]], {}, "not symmetric"),
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], {}, "not positive semi-definite"),
        ([[1, 1.5], [1.5, 1]], {}, "not positive semi-definite"),
        ([[-1, 0], [0, 1]], {}, "negative"),
        *(([[1, 0.5], [0.5, 1]], {"tuning": rule}, "resamples rows") for rule in ("cv", "stars", "ric")),
    ],
)
def test_refusals_say_why(matrix, options, message):
    with pytest.raises(InputError, match=message):
        NodewiseLasso(n_samples=50, **options).fit(np.array(matrix, float))
