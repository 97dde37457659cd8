import numpy as np
import pytest
from scipy import stats

from nodewise.estimation.data.rows import Rows
from nodewise.estimation.data.sample import from_rows
from nodewise.estimation.design import Design
from nodewise.estimation.inference.neighbourhood import neighbourhood_test
from nodewise.estimation.inference.pair_test import normal_p_values, normal_score
from nodewise.runtime.pool import SERIAL
from tests.reference import chain, standardised


def residual(Z, column, given):
    return Z[:, column] - Z[:, given] @ np.linalg.lstsq(Z[:, given], Z[:, column])[0]


def joint_score(Z, neighbours, j, k):
    """The formula of the method, by least squares on the rows."""
    scores, shares = [], []
    for own, other in ((j, k), (k, j)):
        given = [node for node in neighbours[own] if node != other]
        r = np.corrcoef(residual(Z, own, given), residual(Z, other, given))[0, 1]
        scores.append(np.sign(r) * np.sqrt(-(len(Z) - len(given) - 2.5) * np.log(1 - r * r)))
        ratio = residual(Z, other, sorted({*neighbours[other], own})).var() / residual(Z, other, [*given, own]).var()
        shares.append(np.sqrt(min(ratio, 1 - 1e-6)))
    covariance = np.array([[1, np.prod(shares)], [np.prod(shares), 1]])
    weights = np.linalg.solve(covariance, 1 / np.array(shares))
    return abs(weights @ scores) / np.sqrt(weights @ covariance @ weights)


@pytest.mark.parametrize("p", [30, 130])
def test_scores_match_least_squares_on_the_rows(p):
    X = chain(70, p, seed=1)
    Z = standardised(X)
    _, test = neighbourhood_test(from_rows(Rows(X), Design(), SERIAL), SERIAL)
    selections = [[np.flatnonzero(row).tolist() for row in chosen.dense()] for chosen in (test.strict, test.lenient)]
    assert p < len(test.strict.indices) < len(test.lenient.indices)
    rows, columns = np.arange(3, 9), np.arange(5, 20)
    scores = test.block(rows, columns).scores
    for row, j in enumerate(rows):
        for column, k in enumerate(columns):
            if j != k:
                expected = min(joint_score(Z, neighbours, j, k) for neighbours in selections)
                assert scores[row, column] == pytest.approx(expected, rel=1e-6)


def test_the_normal_score_follows_the_t_test_far_into_the_tail():
    r, freedom = np.linspace(0.05, 0.75, 15), np.full(15, 30.0)
    exact = 2 * stats.t.sf(r * np.sqrt(freedom / (1 - r * r)), freedom)
    np.testing.assert_allclose(normal_p_values(normal_score(r, freedom)), exact, rtol=0.02)
