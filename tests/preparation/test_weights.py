"""Sampling weights and robust weights, against numpy and against repeated rows."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import nodewise
from benchmarks import flaws
from benchmarks.preparation import accuracy
from nodewise.estimation.simulation import simulate
from tests.preparation.test_adjustments import coefficients, frame
from tests.reference import chain


def weighted_table(n=150):
    random = np.random.default_rng(0)
    who, age = np.arange(n) // 10, random.normal(40, 9, n)
    values = chain(n, 5) + np.outer(age, random.random(5)) / 9 + random.normal(size=(n, 5))[who]
    return frame(values, age=age, who=who, w=random.integers(1, 6, n))


def test_least_squares_has_numpys_weighted_partial_correlations():
    table = frame(chain(200, 4), w=np.random.default_rng(1).lognormal(size=200))
    precision = np.linalg.inv(np.cov(table.iloc[:, :4].T, aweights=table["w"]))
    partial = -precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    edges = nodewise.fit(table, weights="w", penalty=0)["edges"]
    expected = [partial[int(edge["source"][1]), int(edge["target"][1])] for edge in edges]
    assert [edge["weight"] for edge in edges] == pytest.approx(expected)
    assert len(edges) == 6


@pytest.mark.parametrize(
    "options",
    [{}, {"covariates": ["age"]}, {"subject": "who", "subject_level": "within"}],
    ids=["plain", "covariates", "within"],
)
def test_whole_weights_equal_repeated_rows(options):
    table, nodes = weighted_table(), [f"x{node}" for node in range(5)]
    weighted = nodewise.fit(table, weights="w", columns=nodes, penalty=0.05, **options)
    repeated = nodewise.fit(table.loc[table.index.repeat(table["w"])], columns=nodes, penalty=0.05, **options)
    assert coefficients(weighted) == pytest.approx(coefficients(repeated), abs=1e-6)


def test_hidden_factors_are_those_of_the_weighted_rows():
    random = np.random.default_rng(0)
    loadings = np.repeat(random.normal(size=(2, 15)), 500, axis=0)
    values = chain(1_000, 15) + random.normal(size=(1_000, 1)) * loadings
    table, options = frame(values, w=np.repeat([1, 1e-6], 500)), {"hidden_factors": 1, "penalty": 0.05}
    weighted, half = nodewise.fit(table, weights="w", **options), nodewise.fit(frame(values[:500]), **options)
    assert coefficients(weighted) == pytest.approx(coefficients(half), abs=0.05)


def test_subjects_means_are_weighted_and_keep_their_mean_weight():
    table = weighted_table(400).drop(columns="age")
    sums = table.filter(like="x").mul(table["w"], axis=0).groupby(table["who"]).sum()
    weights = table.groupby("who")["w"]
    means = sums.div(weights.sum(), axis=0).assign(w=weights.mean()).reset_index(drop=True)
    between = nodewise.fit(table, weights="w", subject="who", subject_level="between", penalty=0.05)
    assert coefficients(between) == pytest.approx(coefficients(nodewise.fit(means, weights="w", penalty=0.05)))


def test_weights_undo_the_oversampling_of_high_scorers():
    scores = []
    for seed in range(4):
        truth, random = simulate("random", 40_000, 12, seed), np.random.default_rng(seed)
        total = truth.values.sum(axis=1)
        chance = np.where(total > np.quantile(total, 0.85), 6.0, 1.0)
        drawn = random.choice(len(total), 2_000, replace=False, p=chance / chance.sum())
        table = frame(truth.values[drawn], w=1 / chance[drawn])
        scores.append(
            [accuracy(nodewise.fit(table, **o)["edges"], truth)[0] for o in ({"weights": "w"}, {"exclude": ["w"]})]
        )
    weighted, unweighted = np.mean(scores, axis=0)
    assert weighted > max(0.93, unweighted + 0.02)


def test_the_result_states_the_weights_and_its_settings_repeat_it():
    table = weighted_table().drop(columns="who")
    result = nodewise.fit(table, weights="w")
    size = table["w"].sum() ** 2 / (table["w"] ** 2).sum()
    assert f"effective sample size of {size:.0f}" in result["preparation"][0]["method"]
    assert "weights in 'w'" in result["estimand"]
    assert nodewise.fit(table, **{k: v for k, v in result["settings"].items() if k != "version"}) == result
    assert coefficients(nodewise.fit(table.assign(w=table["w"] * 1e200), weights="w")) == pytest.approx(
        coefficients(result)
    )


def test_a_sample_sheet_and_the_estimator_take_weights_too():
    table = frame(chain(80, 4), w=np.random.default_rng(0).lognormal(size=80), name=[f"s{row}" for row in range(80)])
    expected = coefficients(nodewise.fit(table, weights="w", penalty=0.1))
    joined = nodewise.fit(table.drop(columns="w"), sample_sheet=table[["name", "w"]][::-1], weights="w", penalty=0.1)
    assert coefficients(joined) == pytest.approx(expected)
    estimator = nodewise.NodewiseLasso(0.1)
    assert estimator.fit(chain(80, 4), sample_weight=table["w"]).coef_.toarray() == pytest.approx(expected)
    assert estimator.set_params(weights="w").fit(table.drop(columns="name")).coef_.toarray() == pytest.approx(expected)


def test_rows_without_weight_are_left_out():
    table = frame(chain(60, 3), w=[0, 0, np.nan, *range(1, 58)])
    result, rest = (nodewise.fit(rows, weights="w") for rows in (table, table[3:]))
    assert (result["n_samples"], result["edges"]) == (57, rest["edges"])
    [finding] = [each for each in result["diagnostics"]["findings"] if each["code"] == "rows_without_weight"]
    assert "3 rows" in finding["message"]


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1] * 19 + [-2], "row 20 has '-2'"),
        (["heavy", "light"] * 10, "row 1 has 'heavy'"),
        ([1] * 19 + [np.inf], "row 20"),
        ([0] * 20, "above zero in 0 rows"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(nodewise.InputError, match=message):
        nodewise.fit(frame(chain(20, 3), w=weights), weights="w")


def test_a_correlation_matrix_has_no_weights():
    with pytest.raises(nodewise.InputError, match="weights does not go with n_samples"):
        nodewise.fit(frame(np.eye(3)), n_samples=50, weights="x0")


def test_an_spss_files_weight_is_the_default(inputs):
    file = inputs / "weighted.sav"
    declared, named, undone = (nodewise.fit(file, **o) for o in ({}, {"weights": "w"}, {"exclude": ["w"]}))
    assert declared["nodes"] == named["nodes"] != undone["nodes"]
    assert "exclude='w' undoes this" in declared["preparation"][0]["message"]
    assert (undone["preparation"], undone["names"]) == ([], list("abcd"))
    assert "w" in nodewise.fit(file, penalty=0.1)["names"]


@pytest.mark.parametrize(("width", "slots"), [(8, 1), (20, 3), (255, 32), (600, 76)])
def test_the_declared_weight_is_found_after_text_of_any_width(tmp_path, width, slots):
    file, table = tmp_path / "survey.sav", frame(chain(30, 3), w=np.arange(30) + 0.5)
    pyreadstat.write_sav(pd.concat([pd.Series(["a" * width] * 30, name="note"), table], axis=1), file)
    body = bytearray(file.read_bytes())
    body[76:80] = (slots + 4).to_bytes(4, "little")
    file.write_bytes(body)
    assert {"name": "w", "role": "weight", "type": "continuous"} in nodewise.fit(file)["input"]["variables"]


def test_robust_weights_leave_the_values_and_satisfy_the_checks():
    table = flaws.table_with((flaws.heavy_tails,), chain(600, 12), 0)
    result = nodewise.fit(table)
    assert [step["step"] for step in result["preparation"]] == ["row_weights"]
    assert {node["scale"] for node in result["nodes"]} == {"as given"}
    assert result["diagnostics"]["features"][0]["max"] == table["x0"].max()
    assert not {"outliers", "non_normal_residuals"} & {each["code"] for each in result["diagnostics"]["findings"]}


def test_amounts_that_are_mostly_zero_keep_their_graph():
    truths = [simulate("random", 1_000, 12, seed) for seed in range(4)]
    tables = [np.expm1(np.maximum(each.values - np.quantile(each.values, 0.7, axis=0), 0)) for each in truths]
    results = [nodewise.fit(frame(table)) for table in tables]
    assert {step["step"] for result in results for step in result["preparation"]} == {"normal_scores"}
    assert np.mean([accuracy(result["edges"], truth)[0] for result, truth in zip(results, truths, strict=True)]) > 0.9


@pytest.mark.parametrize("largest", [1e3, 1e9])
def test_one_row_with_nearly_all_the_weight_makes_no_edge(largest):
    random = np.random.default_rng(3)
    columns = {f"x{j}": random.normal(size=400) for j in range(6)} | {"coin": random.integers(0, 2, 400)}
    table = pd.DataFrame(columns | {"w": np.r_[largest, np.ones(399)]})
    assert nodewise.fit(table, weights="w")["edges"] == []
