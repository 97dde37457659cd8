"""Models of `polychoric=true` fits, against the normal distribution that the data was cut from."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal, norm

import nodewise
from benchmarks import prediction
from nodewise.estimation.data.normal import Normal
from nodewise.estimation.simulation import simulate
from nodewise.prediction.latent import conditioned
from nodewise.prediction.model import Model

CORRELATION = 0.7 ** np.abs(np.subtract.outer(range(4), range(4)))


def drawn(n, seed=0):
    return np.random.default_rng(seed).multivariate_normal(np.zeros(4), CORRELATION, n)


def cut(latent):
    item, other = np.digitize(latent[:, 1], [-1, 0, 0.5]), latent[:, 3] > -0.5
    return pd.DataFrame({"yes": (latent[:, 0] > 0.8) * 1, "item": item, "x": 10 + 2 * latent[:, 2], "other": other * 1})


def test_intervals_are_conditioned_on_as_by_rejection_sampling():
    lower, upper = np.array([0.8, -1.0, -40.0, np.nan]), np.array([40.0, 0.5, 0.0, np.nan])
    found = conditioned(Normal(np.linalg.inv(CORRELATION)), np.full((1, 4), np.nan), np.array([[lower], [upper]]))
    draws = drawn(1_000_000)
    inside = ~((draws < lower) | (draws > upper))
    for cell in range(4):
        kept = draws[np.delete(inside, cell, axis=1).all(axis=1), cell]
        assert (found.means[0, cell], found.variances[0, cell]) == pytest.approx((kept.mean(), kept.var()), abs=0.03)
    assert found.log_densities[0] == pytest.approx(np.log(inside.all(axis=1).mean()), abs=0.03)


@pytest.mark.parametrize("share", [0.0, 0.15])
def test_the_model_holds_the_thresholds_and_the_latent_network(share):
    table = cut(drawn(20_000))
    table = table.mask(np.random.default_rng(1).random(table.shape) < share)
    model = nodewise.fit(table, polychoric=True, model=True)["model"]
    cuts = {each["node"]: each["upper"][:-1] for each in model["thresholds"]}
    assert cuts == {
        node: pytest.approx(true, abs=0.03) for node, true in {0: [0.8], 1: [-1, 0, 0.5], 3: [-0.5]}.items()
    }
    precision, units = (
        Model.opened(model).normal.matrix / np.outer(model["scales"], model["scales"]),
        np.array([1, 1, 2, 1]),
    )
    assert np.array_equal(precision != 0, CORRELATION >= 0.7)
    assert np.linalg.inv(precision) / np.outer(units, units) == pytest.approx(CORRELATION, abs=0.03)


def test_scores_and_probabilities_are_those_of_the_latent_normal():
    estimator = nodewise.NodewiseLasso(polychoric=True).fit(table := cut(drawn(20_000)))
    every = pd.DataFrame(product((0, 1), range(4), [np.nan], (0, 1)), columns=table.columns)
    assert np.exp(estimator.score_samples(every)).sum() == pytest.approx(1, abs=0.01)
    row = pd.DataFrame({"yes": [1], "item": [np.nan], "x": [12.0], "other": [1]})
    given = multivariate_normal([0.49, 0.7], np.diag([1 - 0.49**2, 1 - 0.7**2]))
    chance = given.cdf([40, 40], lower_limit=[0.8, -0.5])
    assert estimator.score(row) == pytest.approx(np.log(chance) + norm.logpdf(12, 10, 2), abs=0.05)
    result = nodewise.predict(row, model=nodewise.fit(table, polychoric=True, model=True), expected=True)
    assert result["probabilities"]["yes"]["1"] == pytest.approx([norm.sf(0.8, 0.49, (1 - 0.49**2) ** 0.5)], abs=0.02)


@pytest.mark.parametrize("name", prediction.CUTS)
def test_cuts_are_filled_at_least_as_well_as_on_their_own_scale(name):
    observed, latent = (prediction.latent_figures(name, 50, polychoric) for polychoric in (False, True))
    assert latent["rmse"] < observed["rmse"] + 0.003
    assert 0.025 < latent["flagged"] < 0.075
    assert latent["covered"] > 0.93


def test_a_covariate_shifts_the_latent_variables():
    age = np.random.default_rng(2).standard_normal(10_000)
    table = cut(0.8 * drawn(10_000) + 0.6 * age[:, None]).assign(age=age)
    model = nodewise.fit(table, polychoric=True, covariates="age", model=True)
    result = nodewise.predict([{"yes": None, "age": -1}, {"yes": None, "age": 2}], model=model, expected=True)
    probit = minimize(lambda b: -norm.logcdf((2 * table["yes"] - 1) * (b[0] + b[1] * age)).sum(), [0, 0]).x
    assert result["probabilities"]["yes"]["1"] == pytest.approx(norm.cdf(probit @ [[1, 1], [-1, 2]]), abs=0.01)


def test_an_amount_is_filled_at_its_mean_with_its_zeros():
    table = pd.DataFrame({"amount": np.maximum((latent := drawn(10_000))[:, 0], 0), "x": latent[:, 1]})
    model, x, sd = nodewise.fit(table, polychoric=True, model=True), np.array([-2.0, 0.0, 2.0]), 0.51**0.5
    result = nodewise.predict({"amount": np.full(3, np.nan), "x": x}, model=model, expected=True)
    expected = 0.7 * x * norm.cdf(0.7 * x / sd) + sd * norm.pdf(0.7 * x / sd)
    assert np.array(result["completed"])[:, 0] == pytest.approx(expected, abs=0.04)
    assert result["lower"][1][0] == 0


@pytest.mark.parametrize("wild", [60, -1e308])
def test_a_value_off_the_scale_is_wild(wild):
    values = simulate("chain", 400, 5, 0).values.round().clip(-2, 2)
    model, row = nodewise.fit(values, polychoric=True, model=True), values[:1].copy()
    row[0, 2] = wild
    result = nodewise.predict(row, model=model, expected=True)
    assert (result["blamed"], result["p_values"][0] < 1e-4) == ([result["names"][2]], True)
    assert np.abs(result["expected"]).max() <= 2
