import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import nodewise
from nodewise.estimation.data.latent import LatentScale, latent_correlations, margins_of, observed_correlations
from tests.estimation.glm.tables import binary_chain, chain, pairs

pytestmark = pytest.mark.filterwarnings("ignore::nodewise.NodewiseWarning")

READINGS = {
    "binary": lambda z: 1.0 * (z > 0.5),
    "ordinal": lambda z: 1.0 * np.digitize(z, [0.3, 1.0, 1.7]),
    "zero-heavy": lambda z: np.where(z > 0.5, np.exp(z / 2), 0.0),
    "detection-limited": lambda z: np.maximum(z, 0.6),
}
NAMES = list("abcde")
CHAIN = set(zip("abcd", "bcde", strict=True))


def margins(values, weights=None):
    return margins_of(values, np.ones(values.shape[1], bool), weights)


@pytest.mark.parametrize("reading", READINGS.values(), ids=READINGS)
def test_the_coefficients_are_those_of_the_hermite_expansion(reading):
    column = reading(stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000))

    def coefficient(m):
        product = lambda z: reading(z) * special.eval_hermitenorm(m, z) * stats.norm.pdf(z)  # noqa: E731
        return integrate.quad(product, -9, 9, points=[0.3, 0.5, 0.6, 1, 1.7])[0] / np.sqrt(special.factorial(m))

    expected = [coefficient(m) / column.std() for m in range(1, 5)]
    assert margins(column[:, None]).coefficients[0, :4] == pytest.approx(expected, abs=3e-3)


@pytest.mark.parametrize("rho", [-0.6, 0.2, 0.85])
def test_the_latent_correlation_is_recovered_for_every_pair_of_kinds(rho):
    z = np.random.default_rng(0).multivariate_normal([0, 0], [[1, rho], [rho, 1]], 200_000)
    values = np.column_stack([read(end) for end in z.T for read in (*READINGS.values(), lambda same: same)])
    scale, observed = LatentScale.of(margins(values), None), np.corrcoef(values.T)
    latent = latent_correlations(scale, observed)
    assert latent[:5, 5:] == pytest.approx(np.full((5, 5), rho), abs=0.012)
    assert observed_correlations(scale, latent)[:5, 5:] == pytest.approx(observed[:5, 5:], abs=1e-5)


def test_whole_weights_count_as_repeated_rows():
    random = np.random.default_rng(0)
    values, counts = READINGS["ordinal"](chain(300, 2)), random.integers(1, 5, 300)
    assert margins(values, 1.0 * counts).coefficients == pytest.approx(margins(values.repeat(counts, 0)).coefficients)


def test_rounding_and_skew_are_not_coarse():
    z = chain(400, 3)
    assert not margins(np.column_stack([z[:, 0], z[:, 1].round(1), np.exp(z[:, 2])])).coarse.any()


def variants(z, read):
    random, n = np.random.default_rng(1), len(z)
    age, subjects = random.standard_normal(n), np.arange(n) // 20
    frame = lambda values: pd.DataFrame(read(values), columns=NAMES)  # noqa: E731
    yield frame(z), {}
    yield frame(z).mask(random.random(z.shape) < 0.1), {}
    yield frame(z + 0.3 * age[:, None]).assign(age=age), {"covariates": ["age"]}
    yield frame(z + 0.5 * random.standard_normal((n // 20, 5))[subjects]).assign(subject=subjects), {}
    yield frame(z).assign(w=random.uniform(1, 3, n)), {"weights": "w"}
    yield frame(z).assign(colour=random.choice(["red", "green", "blue"], n)), {"categorical": ["colour"]}


@pytest.mark.parametrize("read", READINGS.values(), ids=READINGS)
def test_the_latent_graph_is_found_with_gaps_covariates_subjects_weights_and_categories(read):
    for table, options in variants(chain(8000, 5), read):
        assert pairs(nodewise.fit(table, **options)) == CHAIN, options
        assert pairs(nodewise.fit(table, polychoric=True, **options)) == CHAIN, options
        assert pairs(nodewise.fit(table, skip_steps=["coarse_readings"], **options)) > CHAIN, options


@pytest.mark.parametrize("read", READINGS.values(), ids=READINGS)
def test_inference_does_not_take_the_bias_for_edges(read):
    table = pd.DataFrame(read(chain(8000, 5)), columns=NAMES)
    assert pairs(nodewise.inference(table, fdr=0.01)) == CHAIN
    assert pairs(nodewise.inference(table, fdr=0.01, skip_steps=["coarse_readings"])) > CHAIN


def test_a_markov_chain_of_yes_and_no_keeps_its_graph():
    assert pairs(nodewise.fit(pd.DataFrame(binary_chain(8000, 5), columns=NAMES))) == CHAIN


def test_a_sample_too_small_to_tell_is_left_as_it_is():
    table = READINGS["binary"](chain(80, 8))
    assert pairs(nodewise.fit(table)) == pairs(nodewise.fit(table, skip_steps=["coarse_readings"])) != set()


def test_the_result_says_what_was_left_out_and_how_to_keep_it():
    table = pd.DataFrame(READINGS["binary"](chain(8000, 5)), columns=NAMES)
    corrected, plain = (nodewise.fit(table, skip_steps=skipped) for skipped in (None, ["coarse_readings"]))
    assert corrected["tuning"]["evidence"]["coarse_reading_pairs"] >= len(plain["edges"]) - len(CHAIN) > 0
    assert "skip_steps='coarse_readings'" in corrected["tuning"]["summary"]
    assert "coarse" not in str(plain["tuning"])
