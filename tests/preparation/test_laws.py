"""What the choice of steps may not depend on, and what no step may do to tied cells."""

import numpy as np
import pandas as pd
import pytest

import nodewise
from benchmarks import flaws
from benchmarks.flaws import label, table_with
from nodewise.estimation.simulation import simulate
from tests.preparation.test_adjustments import frame
from tests.reference import chain, pairs

CASES = [
    (flaws.skew,),
    (flaws.wild_cells,),
    (flaws.heavy_tails, flaws.autoregression),
    (flaws.total,),
    (flaws.batches, flaws.skew),
    (flaws.skewed_shocks,),
    (flaws.knockouts,),
]
STRANGERS = {
    "binary": lambda random, n: random.integers(2, size=n),
    "categorical": lambda random, n: random.choice(list("abcd"), n),
    "ordinal": lambda random, n: random.choice(["Never", "Sometimes", "Often", "Always"], n),
    "count": lambda random, n: random.poisson(1.5, n),
    "zero-heavy": lambda random, n: random.lognormal(size=n) * (random.random(n) < 0.1),
}


def flawed(case, p):
    return pd.DataFrame(table_with(case, simulate("random", 400, p, 3).values, 3))


def decisions(table, **options):
    """Each step's nodes, apart from a column that was added."""
    steps = nodewise.fit(table, diagnostics=False, **options)["preparation"]
    return {each["step"]: set(each["nodes"]) - {"added"} for each in steps if each["nodes"] != ["added"]}


def rearranged(table, random):
    """The same table in another order, in other units, and with half of its columns reversed."""
    numbers = table.select_dtypes(float).columns
    factors = random.choice([-1, 1], len(numbers)) * random.uniform(0.3, 30, len(numbers))
    return table.assign(**(table[numbers] * factors + 0.37))[random.permutation(table.columns)]


@pytest.mark.parametrize("case", CASES, ids=label)
def test_order_units_and_signs_change_no_step_and_no_edge(case):
    table = flawed(case, 70)
    other = rearranged(table, np.random.default_rng(0))
    assert decisions(other) == decisions(table)
    assert pairs(nodewise.fit(other)["edges"]) == pairs(nodewise.fit(table)["edges"])


@pytest.mark.parametrize("name", ["bfi.csv", "stocks.csv", "netsim4.csv", "phq-gad-waves.csv"])
def test_nor_do_they_in_published_tables(name, shared_data):
    table = pd.read_csv(shared_data / name).select_dtypes("number").drop(columns=["rownames", "id"], errors="ignore")
    assert decisions(rearranged(table.astype(float), np.random.default_rng(0))) == decisions(table)


@pytest.mark.parametrize("kind", STRANGERS)
@pytest.mark.parametrize("case", CASES, ids=label)
def test_an_independent_column_changes_no_other_columns_steps(case, kind):
    table = flawed(case, 14)
    added = table.assign(added=STRANGERS[kind](np.random.default_rng(0), len(table)))
    assert decisions(added, categorical=["added"] if kind == "categorical" else None) == decisions(table)


def test_two_words_are_a_node_as_0_and_1_are():
    table = frame(chain(300, 12), sex=(chain(300, 12)[:, 0] > 0) * 1)
    numbers, words = nodewise.fit(table), nodewise.fit(table.assign(sex=table["sex"].map({0: "f", 1: "m"})))
    assert (words["edges"], words["preparation"]) == (numbers["edges"], numbers["preparation"])
    assert "sex" in words["names"]


@pytest.mark.parametrize("answers", [None, ["Never", "Rarely", "Sometimes", "Often", "Always"]])
def test_a_score_is_derived_from_a_categorical_source_too(answers):
    table = frame(np.clip(np.rint(2 + chain(400, 6, link=0.7)), 0, 4))
    table["mean"] = table.mean(axis=1).round(2)
    table["x2"] = table["x2"] if answers is None else np.array(answers)[table["x2"].astype(int)]
    assert decisions(table, categorical=["x2"])["derived_columns"] == {"mean"}


@pytest.mark.parametrize("place", [0, 170, 400])
def test_a_total_is_found_anywhere_in_a_wide_table(place):
    random = np.random.default_rng(0)
    values = random.standard_normal((150, 400))
    values[:, 50:60] += 0.7 * random.standard_normal((150, 1))
    assert decisions(np.insert(values, place, values[:, 50:60].sum(axis=1), axis=1))["derived_columns"] == {
        f"V{place + 1}"
    }


@pytest.mark.parametrize("transform", ["auto", "rank"])
@pytest.mark.parametrize(
    "adjustment",
    [{"covariates": ["kind"]}, {"covariates": ["age"]}, {"subject": "kind", "subject_level": "within"}],
    ids=["levels", "amount", "subjects"],
)
def test_independent_sparse_columns_have_no_edges_whatever_is_adjusted_for(adjustment, transform):
    random = np.random.default_rng(0)
    sparse = random.lognormal(size=(600, 30)) * (random.random((600, 30)) < random.uniform(0.05, 0.4, 30))
    values = np.hstack([sparse, random.lognormal(size=(600, 10))])
    table = frame(values, kind=random.choice(list("abcdefghij"), 600), age=random.normal(40, 9, 600))
    result = nodewise.fit(table, transform=transform, **adjustment)
    assert len(result["edges"]) <= 1
    assert len(nodewise.inference(table, transform=transform, **adjustment)["edges"]) <= 1
    assert not any(node["scale"].endswith(", normal scores") for node in result["nodes"][:30])
