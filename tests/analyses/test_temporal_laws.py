"""What must not change the networks in time, on simulated diaries of one person and of many."""

import numpy as np
import pandas as pd
import pytest

import nodewise
from benchmarks.temporal import NETWORKS
from nodewise.estimation.temporal.simulation import Plan, simulate_diary

ITEMS = list("abcdefgh")
PLANS = {"one": Plan(1, 300, 6, 0.1), "many": Plan(40, 30, 6, 0.1, 0.1)}
INDEPENDENT = {
    "binary": lambda random, n: random.integers(2, size=n),
    "rare": lambda random, n: 1 * (random.random(n) < 0.08),
    "ordinal": lambda random, n: random.integers(1, 6, size=n),
    "count": lambda random, n: random.poisson(2, n),
    "categorical": lambda random, n: random.choice(list("xyz"), n),
    "zero-heavy": lambda random, n: random.exponential(size=n) * (random.random(n) < 0.2),
}

each_plan = pytest.mark.parametrize("plan", PLANS)


def drawn(plan, seed):
    diary = simulate_diary("random", len(ITEMS), PLANS[plan], seed)
    return pd.DataFrame(np.hstack([diary.when, diary.values]), columns=["subject", "day", "beep", *ITEMS])


def mixed(plan, seed):
    """With a binary node, a rating, three equally common categories, and gaps."""
    frame = drawn(plan, seed)
    frame = frame[: len(frame) // 3 * 3]
    gaps = np.random.default_rng(seed).random(len(frame)) < 0.05
    levels = pd.qcut(frame.c, 3, labels=["x", "y", "z"]).astype(str)
    return frame.assign(a=1 * (frame.a > 0), b=pd.qcut(frame.b, 5, labels=False) + 1, c=levels, d=frame.d.mask(gaps))


def edges(frame, **options):
    """Each edge's absolute weight and probability."""
    result = nodewise.temporal(frame, n_jobs=1, **options)
    return {
        (network, *(ends if network == "temporal" else sorted(ends))): (abs(edge["weight"]), edge["probability"])
        for network in NETWORKS
        for edge in result.get(network, ())
        for ends in [(edge["source"], edge["target"])]
    }


@each_plan
@pytest.mark.parametrize(
    "changed",
    [
        lambda frame: frame[frame.columns[::-1]],
        lambda frame: frame.assign(d=frame.d * 1e6 + 3, e=frame.e / 1e4 - 7),
        lambda frame: frame.assign(a=1 - frame.a, b=6 - frame.b, d=-frame.d, f=-frame.f),
        lambda frame: frame.assign(a=frame.a.map({0: "no", 1: "yes"})),
        lambda frame: frame.assign(c=frame.c.map({"x": "q", "y": "r", "z": "p"})),
    ],
    ids=["order", "units", "reverse scoring", "words", "names of levels"],
)
def test_the_way_that_columns_are_written_changes_nothing(plan, changed):
    for seed in range(2):
        frame = mixed(plan, seed)
        expected, found = edges(frame, categorical="c"), edges(changed(frame), categorical="c")
        assert len(expected) > 15
        assert found.keys() == expected.keys()
        np.testing.assert_allclose([found[key] for key in expected], list(expected.values()), atol=0.01)


@each_plan
def test_an_independent_column_of_any_type_changes_no_more_than_noise_does(plan):
    kinds = {"normal": lambda random, n: random.standard_normal(n), **INDEPENDENT}
    changes, total = {kind: np.zeros(10) for kind in kinds}, 0
    for seed in range(10):
        frame = drawn(plan, seed)
        before = edges(frame).keys()
        total += len(before)
        for kind, draw in kinds.items():
            added = frame.assign(other=draw(np.random.default_rng([seed, 1]), len(frame)))
            after = edges(added, **({kind: "other"} if kind in ("count", "categorical") else {}))
            changes[kind][seed] = len(before ^ {key for key in after if "other" not in key})
    for kind, counts in changes.items():
        # One diary's changes come together, so the diaries are the independent units.
        excess = counts - changes["normal"]
        assert excess.sum() <= 2 * np.linalg.norm(excess), (kind, changes)
        assert counts.sum() < 0.06 * total, (kind, changes, total)


@each_plan
def test_shuffled_columns_give_no_edge(plan):
    found = []
    for seed in range(15):
        frame, random = mixed(plan, seed), np.random.default_rng([seed, 2])
        frame = frame.assign(e=np.exp(frame.e), f=frame.f.clip(lower=0.8))
        shuffled = frame.assign(**{item: random.permutation(frame[item]) for item in ITEMS})
        found += edges(shuffled, categorical="c")
    assert len(found) <= 1, found


def test_shuffled_columns_of_a_real_diary_give_no_edge(shared_data):
    frame, random = pd.read_csv(shared_data / "esm-fried2021.csv", index_col=0).dropna(), np.random.default_rng(0)
    items = frame.columns.difference(["subj_id", "dayvar", "beepvar"])
    shuffled = frame.assign(**{item: random.permutation(frame[item]) for item in items})
    assert edges(shuffled, subject="subj_id", day="dayvar", time="beepvar") == {}
