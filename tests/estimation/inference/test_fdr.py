import numpy as np
import pytest
from scipy.stats import false_discovery_control

from nodewise.errors import LimitError
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.data.sample import from_rows
from nodewise.estimation.design import Design
from nodewise.estimation.inference import pair_test
from nodewise.estimation.inference.fdr import benjamini_hochberg
from nodewise.runtime.pool import SERIAL

P = 600


class GivenPValues:
    seconds_per_pair = 1e-7

    def __init__(self, matrix):
        self.matrix = matrix

    def block(self, rows, columns):
        block = self.matrix[np.ix_(rows, columns)]
        return pair_test.TestedBlock(block, block, lambda places: (block[places], block[places]))


@pytest.fixture(scope="module")
def problem():
    random = np.random.default_rng(0)
    values, matrix = random.normal(size=(8, P)), random.random((P, P))
    matrix **= random.choice([1, 2, 30], size=(P, P), p=[0.89, 0.1, 0.01])
    values[:, [0, 300]] = 1.0
    sample = from_rows(Rows(values), Design(), SERIAL)
    sources, targets = np.nonzero(np.triu(np.outer(sample.usable, sample.usable), 1))
    return GivenPValues(matrix), sample, sources * P + targets, false_discovery_control(matrix[sources, targets])


@pytest.mark.parametrize(("most_edges", "error"), [(10**7, 1e-12), (5_000, 1e-2)])
def test_q_values_are_benjamini_hochberg_even_when_few_p_values_are_kept(problem, most_edges, error):
    test, sample, keys, expected = problem
    wanted = np.random.default_rng(1).integers(len(keys), size=3000)
    found = benjamini_hochberg(test, sample, 0.1, keys[wanted], most_edges, SERIAL)
    assert found.pairs == len(keys)
    assert len(found.edges.keys) > 1000
    np.testing.assert_array_equal(found.edges.keys, keys[expected <= 0.1])
    np.testing.assert_allclose(found.edges.q_values, expected[expected <= 0.1], rtol=1e-12)
    np.testing.assert_array_equal(found.wanted.keys, keys[wanted])
    np.testing.assert_allclose(found.wanted.q_values, expected[wanted], rtol=error)


def test_more_edges_than_the_limit_are_refused(problem):
    test, sample, *_ = problem
    with pytest.raises(LimitError, match="More than 500 pairs"):
        benjamini_hochberg(test, sample, 0.1, np.empty(0, np.int64), 500, SERIAL)
