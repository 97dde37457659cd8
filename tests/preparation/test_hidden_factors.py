"""Hidden factors, against the graphs that lie under them."""

import numpy as np
import pytest
from sklearn.decomposition import FactorAnalysis

import nodewise
from nodewise.errors import InputError
from nodewise.estimation import simulation
from nodewise.estimation.transforms.factors import factors_of
from nodewise.runtime.pool import SERIAL
from tests.reference import f1, pairs, standardised


def confounded(n, p, count=2, family="random"):
    drawn, random = simulation.simulate(family, n, p, 3), np.random.default_rng(4)
    ends = zip(drawn.sources + 1, drawn.targets + 1, strict=True)
    values = drawn.values + random.normal(size=(n, count)) @ random.normal(0, 0.7, (count, p))
    return values, {frozenset((f"V{source}", f"V{target}")) for source, target in ends}


@pytest.mark.parametrize("option", [2, "auto"])
@pytest.mark.parametrize(("n", "p"), [(600, 30), (400, 250)])
def test_the_graph_under_two_factors_is_found(n, p, option):
    values, truth = confounded(n, p)
    result = nodewise.fit(values, hidden_factors=option)
    assert "2 hidden factors" in result["estimand"]
    assert f1(pairs(result["edges"]), truth) >= 0.85


def test_factors_stay_unless_asked_for():
    assert not nodewise.fit(confounded(600, 30)[0])["preparation"]


@pytest.mark.parametrize("family", ["hubs", "clusters", "scale_free"])
def test_hubs_and_clusters_are_no_factors(family):
    values, _ = confounded(500, 40, 0, family)
    assert nodewise.fit(values, hidden_factors="auto")["edges"] == nodewise.fit(values)["edges"]


def test_the_factors_are_those_of_maximum_likelihood():
    values = standardised(confounded(100, 70)[0])
    theirs = FactorAnalysis(2, svd_method="lapack", tol=1e-8).fit(values).components_.T
    ours = factors_of(values, 2, SERIAL).loadings
    assert ours @ np.linalg.lstsq(ours, theirs)[0] == pytest.approx(theirs, abs=1e-3)


def test_gaps_and_inference_allow_for_the_factors():
    values, truth = confounded(800, 30)
    values[np.random.default_rng(0).random(values.shape) < 0.03] = np.nan
    assert f1(pairs(nodewise.inference(values, hidden_factors=2)["edges"]), truth) >= 0.85


def test_what_cannot_show_the_factors_is_refused():
    values, _ = confounded(200, 9)
    with pytest.raises(InputError, match="can show at most 3"):
        nodewise.fit(values, hidden_factors=4)
    with pytest.raises(InputError, match="hidden_factors does not go with n_samples"):
        nodewise.fit(np.corrcoef(values.T), n_samples=200, hidden_factors=1)
