from itertools import product

import numpy as np
import pytest

from nodewise.estimation.selection.auto.cut import CUT, SHARE_OF_F1, cut_of


def test_the_cut_is_a_share_of_the_best_expected_f1_of_any_graph():
    posterior = np.array([0.7, 0.5, 0.4, 0.33, 0.3, 0.25, 0.2, 0.2, 0.1, 0.05])
    graphs = np.array(list(product((0, 1), repeat=len(posterior))))
    best = (2 * graphs @ posterior / (graphs.sum(axis=1) + posterior.sum())).max()
    assert cut_of(posterior) == pytest.approx(SHARE_OF_F1 * best)
    assert cut_of(posterior) < CUT


@pytest.mark.parametrize("posterior", [[], [0.4, 0.3, 0.3], [1.0, 0.99, 0.98, 0.4]])
def test_neither_noise_nor_clear_edges_lower_it(posterior):
    assert cut_of(np.array(posterior)) == CUT
