"""`targets`, `predictors`, `known_edges` and `forbidden_edges`, against scikit-learn and plain least squares."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Lasso

import nodewise
from nodewise.errors import InputError
from nodewise.estimation.data import targets
from nodewise.estimation.data.rows import Rows
from nodewise.estimation.data.sample import from_rows
from nodewise.estimation.design import Design
from nodewise.estimation.models.gaussian.regressions import homotopy
from nodewise.estimation.selection import RULES
from nodewise.runtime.pool import SERIAL
from tests.reference import chain, pairs, standardised

X = chain(300, 12, seed=3)
WIDE = chain(120, 1_200, seed=5, link=0.6)
KNOWN, FORBIDDEN = [["V1", "V7"]], [["V4", "V3"]]
PRIOR = {"known_edges": KNOWN, "forbidden_edges": FORBIDDEN, "prepare": "none"}
TUNINGS = [{"penalty": 0.2} if rule == "fixed" else {"tuning": rule} for rule in RULES]


def pair(*names):
    return frozenset(names)


def residuals(values, given):
    given = np.column_stack([np.ones(len(values)), given])
    return values - given @ np.linalg.lstsq(given, values)[0]


def partial(values, first, second, given):
    return np.corrcoef(residuals(values[:, [first, second]], values[:, given]).T)[0, 1]


def reference_lasso(values, node, free, penalised, penalty):
    """Project the unpenalised columns out, fit the lasso, and put them back (Frisch, Waugh and Lovell)."""
    Z, slopes = standardised(values), np.zeros(values.shape[1])
    left = residuals(Z, Z[:, free])
    slopes[penalised] = Lasso(penalty, tol=1e-13, max_iter=10**6).fit(left[:, penalised], left[:, node]).coef_
    slopes[free] = np.linalg.lstsq(Z[:, free], Z[:, node] - Z @ slopes)[0]
    return slopes


def slopes_of(result, node):
    return [result["coefficients"][f"V{node + 1}"].get(name, 0) for name in result["names"]]


@pytest.mark.parametrize("penalty", [0.9, 0.1, 0.01])
def test_the_regressions_are_the_lasso_on_the_allowed_columns(penalty):
    allowed = [0, 2, 3, 5, 6, 9]
    result = nodewise.fit(X, penalty=penalty, predictors=[f"V{k + 1}" for k in allowed], **PRIOR)
    for node in range(12):
        free, barred = {0: [6], 6: [0]}.get(node, []), {2: [3], 3: [2]}.get(node, [])
        penalised = [k for k in allowed if k not in (node, *free, *barred)]
        assert slopes_of(result, node) == pytest.approx(reference_lasso(X, node, free, penalised, penalty), abs=1e-7)


def test_the_homotopy_changes_support_where_the_reference_does():
    design = Design(known=np.array([[2, 8]]), forbidden=np.array([[2, 3]]), responses=np.arange(12) == 2)
    knots = homotopy(from_rows(Rows(X), design, SERIAL), 0.0, 1e9, SERIAL)
    assert np.delete(knots.counts, 2).max() == 1
    steps, penalised = slice(2, 2 + knots.counts[2] - 1), [k for k in range(12) if k not in (2, 3, 8)]
    for degree, end, left in zip(knots.degrees[steps], knots.ends[steps], knots.unexplained[steps], strict=True):
        above, below = (reference_lasso(X, 2, [8], penalised, end * factor) != 0 for factor in (1.0001, 0.9999))
        assert above.sum() == degree != below.sum()
        assert left == pytest.approx(residuals(X[:, 2], X[:, above]).var() / X[:, 2].var())


@pytest.mark.parametrize("rule", ["or", "and"])
@pytest.mark.parametrize("tuning", TUNINGS, ids=str)
def test_every_rule_keeps_known_edges_and_avoids_forbidden_ones(tuning, rule):
    found = pairs(nodewise.fit(X, rule=rule, **tuning, **PRIOR)["edges"])
    assert {pair("V1", "V7"), pair("V8", "V9")} <= found
    assert pair("V3", "V4") not in found


@pytest.mark.parametrize("tuning", TUNINGS, ids=str)
def test_every_rule_finds_the_neighbours_among_predictors(tuning):
    tuning = tuning | {"instability": 0.25} if tuning == {"tuning": "stars"} else tuning  # 4 of 21 pairs enter at once
    found = pairs(nodewise.fit(X, predictors=["V2", "V9"], rule="and", **tuning)["edges"])
    assert {pair("V1", "V2"), pair("V2", "V3"), pair("V8", "V9"), pair("V9", "V10")} <= found
    assert all(edge & {"V2", "V9"} for edge in found)


def test_an_edge_to_a_predictor_weighs_its_partial_correlation():
    result = nodewise.fit(X, penalty=0.05, predictors=["V2", "V4"])
    [edge] = [edge for edge in result["edges"] if (edge["source"], edge["target"]) == ("V2", "V3")]
    assert edge["weight"] == pytest.approx(partial(X, 2, 1, [3]))


@pytest.mark.parametrize("tuning", [{}, {"penalty": 0.05}, {"tuning": "ebic", "rule": "and"}], ids=str)
def test_targets_get_the_edges_of_the_whole_fit(tuning):
    whole, part = nodewise.fit(X, **tuning), nodewise.fit(X, targets=["V3", "V9"], **tuning)
    assert part["edges"] == [edge for edge in whole["edges"] if {edge["source"], edge["target"]} & {"V3", "V9"}]
    assert sum(node["degree"] for node in part["nodes"]) == 2 * len(part["edges"])


@pytest.mark.parametrize("penalty", [0.3, 0.12])
def test_targets_among_many_nodes_are_solved_over_all_predictors(penalty):
    wanted = {"V5", "V600"}
    whole = nodewise.fit(WIDE, penalty=penalty, rule="and", diagnostics=False)
    part = nodewise.fit(WIDE, penalty=penalty, rule="and", targets=sorted(wanted))
    expected = [edge for edge in whole["edges"] if {edge["source"], edge["target"]} & wanted]
    assert pairs(part["edges"]) == pairs(expected)
    assert [edge["weight"] for edge in part["edges"]][:2] == pytest.approx([e["weight"] for e in expected][:2], abs=0.1)
    for name in wanted.union(*part["adjacency"]["or"].values()):
        assert part["coefficients"][name] == pytest.approx(whole["coefficients"][name], abs=1e-7)


@pytest.mark.parametrize("tuning", [tuning for tuning in TUNINGS if tuning != {"tuning": "cv"}], ids=str)
def test_every_rule_finds_the_neighbours_of_a_target_among_many_nodes(tuning):
    found = pairs(nodewise.fit(WIDE, targets=["V600"], **tuning)["edges"])
    assert found & {pair("V599", "V600"), pair("V600", "V601")}
    assert all("V600" in edge for edge in found)


def test_few_rows_of_the_screen_are_formed_and_copies_are_still_found():
    values = WIDE.copy()
    values[:, 900] = 3 - 2 * values[:, 40]
    sample = from_rows(Rows(values), Design(targets=np.arange(1_200) == 7), SERIAL)
    homotopy(sample, 15.0, 10.0, SERIAL)
    assert sample.collinear == {900: (40,)}
    assert np.count_nonzero(~sample.gram.pending) < 100


def test_a_hub_finds_more_leaves_than_its_own_regression_can_hold():
    values = np.random.default_rng(0).standard_normal((150, targets.MOST_NODES_FITTED_WHOLE + 100))
    values[:, 1:71] += values[:, :1]
    assert len(nodewise.fit(values, targets=["V1"], prepare="none")["edges"]) >= 68


def test_the_path_follows_the_design():
    result = nodewise.path(X, penalties=[0.9, 0.05], targets=["V1", "V3"], **PRIOR)
    assert result["steps"][0]["gained"] == KNOWN
    assert all(edge & {"V1", "V3"} for edge in pairs(result["edges"]))
    assert pair("V3", "V4") not in pairs(result["edges"])


def test_inference_counts_only_the_open_pairs():
    asked = [["V3", f"V{k}"] for k in range(1, 13) if k not in (3, 4, 12)]
    prior = {**PRIOR, "known_edges": [["V3", "V12"]]}
    result = nodewise.inference(X, targets=["V3"], pairs=asked, **prior)
    assert result["test"]["pairs_tested"] == 9
    expected = stats.false_discovery_control([tested["p_value"] for tested in result["pairs"]])
    assert [tested["q_value"] for tested in result["pairs"]] == pytest.approx(expected, abs=1e-3)
    assert pairs(result["edges"]) == {pair("V2", "V3"), pair("V3", "V12")}


def test_exact_tests_condition_on_the_predictors_alone():
    result = nodewise.inference(WIDE, predictors=["V2", "V4", "V9"], pairs=[["V3", "V4"], ["V2", "V4"]], prepare="none")
    assert (result["test"]["method"], result["test"]["pairs_tested"]) == ("exact", 3 * 1_197 + 3)
    for tested, (first, given) in zip(result["pairs"], [(2, [1, 8]), (1, [8])], strict=True):
        r, freedom = partial(WIDE, first, 3, given), 120 - 2 - len(given)
        assert tested["partial_correlation"] == pytest.approx(r)
        assert tested["p_value"] == pytest.approx(2 * stats.t.sf(abs(r) * (freedom / (1 - r * r)) ** 0.5, freedom))


def test_nodewise_tests_of_targets_find_their_neighbours_and_little_else():
    nodes = range(20, 1_200, 60)
    result = nodewise.inference(WIDE, targets=[f"V{k}" for k in nodes], prepare="none")
    found, true = pairs(result["edges"]), {pair(f"V{k}", f"V{k + side}") for k in nodes for side in (-1, 1)}
    assert len(found & true) >= 30
    assert len(found - true) <= 4


def test_resampling_and_comparisons_follow_the_design():
    options = {"targets": ["V1", "V3"], **PRIOR}
    stable = nodewise.stability(X, replicates=20, case_drops=0, **options)
    columns = {f"V{k + 1}": X[:, k] for k in range(12)} | {"arm": ["a", "b"] * 150}
    listings = [
        stable["edges"] + stable["unselected"],
        nodewise.difference(columns, group="arm", permutations=9, **options)["edges"],
        *(method["edges"] for method in nodewise.compare(X, **options)["methods"].values()),
    ]
    for found in map(pairs, listings):
        assert {pair("V1", "V7"), pair("V2", "V3")} <= found
        assert all(edge & {"V1", "V3"} and edge != pair("V3", "V4") for edge in found)
    assert all(edge["interval"][0] <= edge["weight"] <= edge["interval"][1] for edge in stable["edges"])


def test_the_estimator_follows_the_design():
    adjacency = nodewise.NodewiseLasso(targets=["V1"], known_edges=[("V1", "V7")]).fit(X).adjacency_or_
    assert list(zip(*adjacency.nonzero(), strict=True)) == [(0, 1), (0, 6), (1, 0), (6, 0)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": ["gene"]}, "targets names .gene."),
        ({"predictors": ["V1", "gene"]}, "predictors names .gene."),
        ({"forbidden_edges": [["V1", "V1"]]}, "to itself"),
        ({"known_edges": KNOWN, "forbidden_edges": [["V7", "V1"]]}, "in both"),
        ({"known_edges": KNOWN, "predictors": ["V2"]}, "neither is among the predictors"),
        ({"known_edges": [["V1", f"V{k}"] for k in range(2, 13)]}, "can carry at most 10"),
    ],
)
def test_a_design_that_cannot_be_fitted_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        nodewise.fit(X[:30], **options)
