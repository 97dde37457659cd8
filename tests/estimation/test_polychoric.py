import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import nodewise
from tests.estimation.glm.tables import chain, pairs


def weight(table):
    """Between two columns, the weight is their correlation."""
    return nodewise.fit(table, polychoric=True, penalty=0.01)["edges"][0]["weight"]


def thresholds(column):
    return stats.norm.ppf(np.append(0, column.value_counts().sort_index().cumsum() / column.count())).clip(-9, 9)


def most_likely(log_likelihood):
    return optimize.minimize_scalar(lambda rho: -log_likelihood(rho), bounds=(-0.99, 0.99), options={"xatol": 1e-8}).x


@pytest.mark.parametrize("cuts", [[0.8], [-1, 0, 0.5, 2]])
def test_polychoric_is_the_two_step_maximum_likelihood(cuts):
    table = pd.DataFrame(np.digitize(chain(500, 2) * [1, -1], cuts), columns=["a", "b"]).astype(float)
    table.loc[:40, "a"] = np.nan
    corners = np.stack(np.meshgrid(thresholds(table["a"]), thresholds(table["b"]), indexing="ij"), axis=-1)
    counts = pd.crosstab(table["a"], table["b"]).to_numpy()

    def log_likelihood(rho):
        below = stats.multivariate_normal(cov=[[1, rho], [rho, 1]]).cdf(corners)
        return (counts * np.log(np.diff(np.diff(below, axis=0), axis=1).clip(1e-300))).sum()

    assert weight(table) == pytest.approx(most_likely(log_likelihood), abs=1e-4)


def test_polyserial_is_the_two_step_maximum_likelihood():
    z = chain(500, 2)
    table = pd.DataFrame({"a": np.digitize(z[:, 0], [-0.5, 1]), "b": z[:, 1]})
    cuts, level, b = thresholds(table["a"]), table["a"].to_numpy(), stats.zscore(z[:, 1])

    def log_likelihood(rho):
        low, high = (stats.norm.cdf((cuts[level + side] - rho * b) / np.sqrt(1 - rho**2)) for side in (0, 1))
        return np.log((high - low).clip(1e-300)).sum()

    assert weight(table) == pytest.approx(most_likely(log_likelihood), abs=1e-5)


def test_it_finds_the_latent_graph_where_the_cuts_have_another():
    table = pd.DataFrame(chain(6000, 5) > 0.3, columns=list("abcde"))
    result = nodewise.fit(table, polychoric=True)
    assert pairs(result) == set(zip("abcd", "bcde", strict=True))
    assert result["preparation"][-1]["step"] == "polychoric"


def test_empty_cells_fail_no_resample():
    z = chain(80, 6)
    table = pd.DataFrame(np.column_stack([z > 0.8, z[:, 0] > 0]))
    result = nodewise.stability(table, polychoric=True, replicates=20, case_drops=0)
    assert result["degenerate"]["subsamples"] == result["degenerate"]["bootstraps"] == 0


@pytest.mark.parametrize("role", ["covariates", "subject"])
def test_adjusted_readings_give_the_partial_correlations_of_their_latent_variables(role):
    random, z = np.random.default_rng(0), chain(60_000, 3, seed=1)
    cause = random.standard_normal(60_000) if role == "covariates" else np.arange(60_000) // 50
    shifted = z + 0.8 * (cause if role == "covariates" else random.standard_normal(1200)[cause])[:, None]
    table = pd.DataFrame(1 * (shifted > [0.8, 0, -0.5]), columns=list("abc")).assign(cause=cause)
    result = nodewise.fit(table, polychoric=True, penalty=0, **{role: "cause"})
    precision = np.linalg.inv(np.cov(z.T))
    expected = -precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    found = {edge["source"] + edge["target"]: edge["weight"] for edge in result["edges"]}
    assert found == pytest.approx({"ab": expected[0, 1], "ac": expected[0, 2], "bc": expected[1, 2]}, abs=0.03)
