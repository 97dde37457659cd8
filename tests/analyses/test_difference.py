import numpy as np
import pytest

import nodewise
from tests.reference import chain, pairs

NAMES = [*"abcdef", "site"]


def differ(first, second, **options):
    labels = np.repeat([1.0, 2.0], [len(first), len(second)])
    return nodewise.difference(
        np.column_stack([np.vstack([first, second]), labels]), names=NAMES, group="site", **options
    )


def findings(result):
    return {finding["code"]: finding["message"] for finding in result["diagnostics"]["findings"]}


def test_a_changed_edge_is_found_and_no_other():
    first, second = chain(200, 6, seed=1), chain(300, 6, seed=2) * [1, 1, 1, -1, -1, -1]
    result = differ(first, second, permutations=99)
    top, *others = result["edges"]
    assert (top["source"], top["target"], top["selected_in"], top["p_value"]) == ("c", "d", "both", 0.01)
    assert result["structure"] == {"statistic": abs(top["difference"]), "p_value": 0.01}
    assert all(edge["p_value"] > 0.05 and edge["p_value"] >= edge["unadjusted_p_value"] for edge in others)
    assert result["strength"]["p_value"] > 0.05
    graphs = [pairs(nodewise.fit(values, names=NAMES[:6])["edges"]) for values in (first, second)]
    assert pairs(result["edges"]) == graphs[0] | graphs[1]
    assert [(group["label"], group["n_samples"], group["edge_count"]) for group in result["groups"]] == [
        ("1", 200, len(graphs[0])),
        ("2", 300, len(graphs[1])),
    ]


def test_p_values_are_those_of_a_plain_permutation_test():
    first, second = chain(40, 6, seed=3), chain(60, 6, seed=4, link=0.2)
    result = differ(first, second, penalty=0, permutations=60)
    pooled = np.vstack([(values - values.mean(axis=0)) / values.std(axis=0) for values in (first, second)])
    splits = [np.arange(100) < 40] + [np.random.default_rng([0, 0, at]).permutation(100) < 40 for at in range(60)]

    def weights(rows):
        precision = np.linalg.inv(np.cov(pooled[rows].T))
        return np.triu(-precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal())), 1)

    one, other = np.array([weights(rows) for rows in splits]), np.array([weights(~rows) for rows in splits])
    gaps, strengths = np.abs(one - other), (np.abs(one) - np.abs(other)).sum(axis=(1, 2))
    distances = np.abs(strengths - strengths.mean())
    assert list(result["strength"].values()) == pytest.approx(
        [strengths[0], strengths.mean(), np.mean(distances >= distances[0])]
    )
    for edge in result["edges"]:
        own = gaps[:, NAMES.index(edge["source"]), NAMES.index(edge["target"])]
        assert edge["p_value"] == pytest.approx(np.mean(gaps.max(axis=(1, 2)) >= own[0]))
        assert edge["unadjusted_p_value"] == pytest.approx(np.mean(own >= own[0]))


def test_a_weaker_network_is_found_in_the_larger_group():
    assert (
        differ(chain(80, 6, seed=1, link=0.7), chain(400, 6, seed=2, link=0.25), permutations=39)["strength"]["p_value"]
        < 0.05
    )


@pytest.mark.parametrize(
    ("options", "change"), [({}, lambda X: X * np.arange(1, 7) + 50), ({"transform": "rank"}, np.exp)]
)
def test_means_and_scales_of_a_group_change_nothing(options, change):
    first, second = chain(40, 6, seed=5), chain(150, 6, seed=6)
    plain, changed = (differ(first, values, permutations=30, **options) for values in (second, change(second)))
    assert changed["structure"] == pytest.approx(plain["structure"])
    assert changed["strength"] == pytest.approx(plain["strength"])


def test_workers_do_not_change_the_numbers():
    one, three = (differ(chain(50, 6, seed=1), chain(70, 6, seed=2), permutations=40, n_jobs=n) for n in (1, 3))
    assert one == three


def test_rows_without_a_label_or_a_value_are_dropped_and_reported():
    values = np.column_stack([chain(60, 6), np.arange(60) % 2])
    values[:3, 6], values[3, 0] = np.nan, np.nan
    result, clean = (
        nodewise.difference(rows, names=NAMES, group="site", permutations=9, missing="drop")
        for rows in (values, values[4:])
    )
    assert "3 rows with no value in 'site'" in findings(result)["rows_dropped"]
    assert len(result["diagnostics"]["findings"]) == len(findings(result))
    assert (result["n_samples"], result["edges"]) == (56, clean["edges"])


def test_a_column_constant_in_one_group_is_left_out_of_both():
    result = differ(chain(80, 6, seed=1) * [0, 1, 1, 1, 1, 1], chain(80, 6, seed=2), permutations=9)
    assert "In the group '1'" in findings(result)["constant_column"]
    assert result["edges"]
    assert all(edge["source"] != "a" for edge in result["edges"])


def test_two_empty_graphs_do_not_differ():
    result = differ(chain(30, 6, seed=1), chain(30, 6, seed=2), penalty=1, permutations=9)
    assert (result["edges"], result["structure"]["p_value"], result["strength"]["p_value"]) == ([], 1, 1)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [(3, {}, "'1' has 3 usable rows"), (5, {"penalty": 0}, "In the group '1'"), (9, {"permutations": 10_001}, "limit")],
)
def test_refusals_name_the_cause(rows, options, message):
    with pytest.raises(nodewise.InputError, match=message):
        differ(chain(rows, 6), chain(40, 6, seed=1), **options)


def test_bfi_by_gender_over_http(server, shared_data):
    reply = server.client.post(
        "/v1/difference?group=gender&exclude=education,age&permutations=49",
        content=(shared_data / "bfi.csv").read_bytes(),
    )
    assert reply.status_code == 200, reply.text
    result = reply.json()
    assert [group["n_samples"] for group in result["groups"]] == [919, 1881]
    assert (len(result["names"]), result["permutations"], result["degenerate"]) == (25, 49, 0)


def test_among_several_groups_the_one_that_differs_is_named():
    parts = [chain(150, 6, seed=1), chain(40, 6, seed=2), chain(200, 6, seed=3) * [1, 1, 1, -1, -1, -1]]
    values = np.column_stack([np.vstack(parts), np.repeat([1, 2, 3], list(map(len, parts)))])
    result = nodewise.difference(values, names=NAMES, group="site", permutations=99)
    top, *others = result["edges"]
    assert (top["source"], top["target"], top["selected"][::2], top["p_value"]) == ("c", "d", [True] * 2, 0.01)
    assert top["difference"] == np.ptp(top["weights"]) == result["structure"]["statistic"]
    assert not {"first_weight", "selected_in"} & top.keys()
    assert all(edge["p_value"] > 0.05 for edge in others)
    differs = {(each["first"], each["second"]): each["structure"]["p_value"] < 0.05 for each in result["contrasts"]}
    assert differs == {("1", "2"): False, ("1", "3"): True, ("2", "3"): True}
    assert (result["resampled_by"], result["paired"]) == ("rows", False)


def test_groups_that_share_their_subjects_get_a_paired_test(inputs):
    result = nodewise.difference(inputs / "paired.csv", group="time", permutations=19)
    assert (result["resampled_by"], result["paired"]) == ("subjects", True)


def floored(seed, link=0.6):
    """Items from 0 to 3 of one chain, on which the second group lies 1.5 standard deviations higher."""
    z, arm = np.random.default_rng(seed).standard_normal((3000, 5)), np.arange(3000) % 2
    for column in range(1, 5):
        slope = np.where(arm * (column == 1), link, 0.6)
        z[:, column] = slope * z[:, column - 1] + np.sqrt(1 - slope**2) * z[:, column]
    items = np.digitize(z + 1.5 * arm[:, None], [0.8, 1.5, 2.2])
    return {**dict(zip("abcde", items.T, strict=True)), "arm": arm}


def test_a_floor_effect_is_no_difference_unless_the_readings_are_taken_as_they_are():
    def p_values(**options):
        results = (nodewise.difference(floored(seed), group="arm", permutations=19, **options) for seed in range(12))
        return np.array([[result[test]["p_value"] for test in ("structure", "strength")] for result in results])

    assert (p_values() <= 0.05).sum(axis=0).max() <= 2
    assert (p_values(skip_steps=["coarse_readings"])[:, 1] <= 0.05).sum() >= 8


def test_a_real_difference_shows_through_a_floor_effect():
    result = nodewise.difference(floored(0, link=0.3), group="arm", permutations=99)
    assert [(edge["source"], edge["target"]) for edge in result["edges"] if edge["p_value"] <= 0.05] == [("a", "b")]
    assert "skip_steps='coarse_readings'" in result["preparation"][-1]["message"]


def test_uneven_weights_in_a_small_group_are_no_difference():
    def p_value(seed):
        random, arm = np.random.default_rng(seed), np.arange(1000) < 200
        columns = dict(zip("abcde", random.standard_normal((1000, 5)).cumsum(axis=1).T, strict=True))
        table = {**columns, "arm": arm, "w": np.where(arm, 50 * random.lognormal(size=1000), 1.0)}
        return nodewise.difference(table, group="arm", weights="w", permutations=19)["structure"]["p_value"]

    assert np.mean(list(map(p_value, range(40)))) == pytest.approx(0.525, abs=0.12)
