from itertools import product

import numpy as np
import pytest

from nodewise.estimation.selection.auto.cut import CUT, MOST_FALSE_SHARE, SHARE_OF_F1, cut_of


def test_the_cut_is_a_share_of_the_best_expected_f1_of_any_graph():
    posterior = np.array([0.99, 0.95, 0.44, 0.3, 0.25, 0.25, 0.2, 0.2, 0.2, 0.15])
    graphs = np.array(list(product((0, 1), repeat=len(posterior))))
    best = (2 * graphs @ posterior / (graphs.sum(axis=1) + posterior.sum())).max()
    assert cut_of(posterior) == pytest.approx(SHARE_OF_F1 * best)
    assert cut_of(posterior) < CUT


@pytest.mark.parametrize("posterior", [[], [0.4, 0.3, 0.3], [1.0, 0.99, 0.98, 0.4]])
def test_neither_noise_nor_clear_edges_lower_it(posterior):
    assert cut_of(np.array(posterior)) == CUT


def test_it_is_raised_until_few_enough_of_the_edges_are_expected_to_be_false():
    posterior = np.linspace(0.9, 0.3, 200)
    kept = posterior[posterior >= cut_of(posterior)]
    assert 1 - kept.mean() == pytest.approx(MOST_FALSE_SHARE, abs=0.002)
