import numpy as np
import pytest

import nodewise
from tests.estimation.glm.tables import mixed

TYPES = {"categorical": ["colour"], "count": ["events"]}


@pytest.mark.parametrize("columns", [["yes", "x", "colour", "y", "events"], ["yes", "colour"]])
def test_whole_weights_give_the_fit_of_repeated_rows(columns):
    table, counts = mixed()[columns], np.random.default_rng(0).integers(1, 5, 400)
    types = {kind: names for kind, names in TYPES.items() if names[0] in columns}
    options = {"penalty": 0.02, "prepare": "auto", "transform": "none", "skip_steps": ["series"], **types}
    weighted = nodewise.fit(table.assign(w=counts), weights="w", **options)
    repeated = nodewise.fit(table.loc[table.index.repeat(counts)].sample(frac=1, random_state=0), **options)
    assert weighted["edges"]
    for name, coefficients in repeated["coefficients"].items():
        assert weighted["coefficients"][name] == pytest.approx(coefficients, abs=1e-5)
    for ours, theirs in zip(weighted["nodes"], repeated["nodes"], strict=True):
        assert ours.get("accuracy") == pytest.approx(theirs.get("accuracy"), abs=1e-6)
        assert ours["intercept"] == pytest.approx(theirs["intercept"], abs=1e-5)


@pytest.mark.parametrize("tuning", ["auto", "cv", "ebic"])
def test_rows_of_next_to_no_weight_make_no_edge(tuning):
    table = mixed(600).assign(a=np.random.default_rng(1).standard_normal(600), w=1.0)
    table.loc[:199, "a"], table.loc[:199, "w"] = 3.0 * (table.loc[:199, "yes"] == "yes"), 1e-4
    edges = nodewise.fit(table, weights="w", tuning=tuning, skip_steps=["covariates"], categorical=["colour"])["edges"]
    weights = {(edge["source"], edge["target"]): abs(edge["weight"]) for edge in edges}
    assert weights["yes", "x"] > 0.2
    assert weights.get(("yes", "a"), 0) < 0.12
