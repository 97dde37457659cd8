"""What the edges of every analysis may not depend on, on simulated and on published tables.

The choice of steps has its laws in preparation/test_laws.py, and simulated diaries in analyses/test_temporal_laws.py.
"""

import numpy as np
import pandas as pd
import pytest

import nodewise
from nodewise.estimation.simulation import simulate
from tests.reference import pairs

OPTIONS = {
    "fit": {"diagnostics": False},
    "inference": {},
    "stability": {"replicates": 20, "case_drops": 0},
    "difference": {"group": "arm", "permutations": 19},
    "temporal": {"time": "beep"},
    "path": {"penalties": [0.3, 0.2], "prepare": "auto"},
    "compare": {},
}
PUBLISHED = {
    "wenchuan.csv": slice(0, 9),
    "adhd.csv": slice(1, 10),
    "bfi.csv": slice(11, 21),
}
INDEPENDENT = {
    "normal": lambda random, n: random.standard_normal(n),
    "binary": lambda random, n: random.integers(2, size=n),
    "rare": lambda random, n: 1 * (random.random(n) < 0.08),
    "ordinal": lambda random, n: random.integers(1, 6, size=n),
    "count": lambda random, n: random.poisson(2, n),
    "categorical": lambda random, n: random.choice(list("xyz"), n),
    "zero-heavy": lambda random, n: random.exponential(size=n) * (random.random(n) < 0.2),
}
ADJUSTMENTS = {
    "nothing": {},
    "levels": {"covariates": "kind"},
    "amount": {"covariates": "age"},
    "subjects": {"subject": "who", "subject_level": "within"},
    "weights": {"weights": "w"},
    "latent scale and amount": {"polychoric": True, "covariates": "age"},
}

each_analysis = pytest.mark.parametrize("analysis", OPTIONS)


def mixed(seed, n=400):
    """Normal traits, read as yes/no, as ratings, with a floor at zero, with skew and with gaps."""
    frame = pd.DataFrame(simulate("random", n, 9, seed).values, columns=list("abcdefghi"))
    return frame.assign(
        a=1 * (frame.a > 0),
        b=1 * (frame.b > frame.b.quantile(0.7)),
        c=pd.qcut(frame.c, 5, labels=False) + 1,
        d=(frame.d - frame.d.median()).clip(lower=0),
        e=np.exp(frame.e / frame.e.std()),
        f=frame.f.mask(np.random.default_rng(seed).random(n) < 0.04),
    )


@pytest.fixture(params=["simulated", *PUBLISHED])
def table(request):
    if request.param == "simulated":
        return mixed(0)
    frame = pd.read_csv(request.getfixturevalue("shared_data") / request.param).iloc[:400, PUBLISHED[request.param]]
    return frame.sample(frac=1, random_state=0).reset_index(drop=True)


def edges(analysis, frame, **options):
    """The edges of each graph that the analysis gives, as (graph, pair), apart from those of a column `other`."""
    rows = np.arange(len(frame))
    design = {"difference": {"arm": rows % 2}, "temporal": {"beep": rows}}.get(analysis, {})
    result = getattr(nodewise, analysis)(frame.assign(**design), n_jobs=1, **OPTIONS[analysis], **options)
    if analysis == "compare":
        graphs = {name: method["edges"] for name, method in result["methods"].items() if method["available"]}
    elif analysis == "temporal":
        graphs = {name: result[name] for name in ("temporal", "contemporaneous")}
    elif analysis == "difference":
        graphs = {arm: [edge for edge in result["edges"] if edge["selected"][arm]] for arm in range(2)}
    else:
        graphs = {analysis: result["edges"]}
    return {(name, pair) for name, graph in graphs.items() for pair in pairs(graph) if "other" not in pair}


def with_design(frame, adjustment, random):
    """The table with the columns that an adjustment names, drawn independently of it."""
    n = len(frame)
    columns = {
        "kind": random.choice(list("pqrst"), n),
        "age": random.normal(40, 9, n),
        "who": np.arange(n) // 20,
        "w": random.lognormal(0, 0.5, n),
    }
    return frame.assign(**{name: values for name, values in columns.items() if name in adjustment.values()})


@each_analysis
def test_order_units_and_reverse_scoring_change_no_edge(analysis, table):
    random, half = np.random.default_rng(0), table[table.columns[::2]]
    rewritten = {
        "order": table[random.permutation(table.columns)],
        "units": table * random.choice([0.001, 2.54, 1e4], table.shape[1]),
        "reverse scoring": table.assign(**(half.max() + half.min() - half)),
    }
    expected = edges(analysis, table)
    assert expected
    assert {name: edges(analysis, frame) ^ expected for name, frame in rewritten.items()} == {
        name: set() for name in rewritten
    }


@each_analysis
@pytest.mark.parametrize("table", ["simulated", "adhd.csv"], indirect=True)
def test_two_words_give_the_edges_of_0_and_1(analysis, table):
    first, second = table.columns[:2]
    words = {first: table[first].map({0: "no", 1: "yes"}), second: table[second].map({0: "town", 1: "country"})}
    assert edges(analysis, table.assign(**words)) == edges(analysis, table)


def assert_no_kind_changes_more_than_noise(analysis, frames):
    """The allowance for chance is two standard errors of the difference between two Poisson counts."""
    changes = dict.fromkeys(INDEPENDENT, 0)
    for seed, frame in enumerate(frames):
        before = edges(analysis, frame)
        for kind, draw in INDEPENDENT.items():
            if (analysis, kind) == ("compare", "categorical"):
                continue  # Its graphical lasso and least squares take no categories.
            added = frame.assign(other=draw(np.random.default_rng([seed, 1]), len(frame)))
            declared = {kind: "other"} if kind in ("count", "categorical") else {}
            changes[kind] += len(before ^ edges(analysis, added, **declared))
    assert max(changes.values()) <= changes["normal"] + 2 * np.sqrt(2 * changes["normal"] + 1), changes


@each_analysis
def test_an_independent_column_changes_no_more_than_noise_does(analysis):
    assert_no_kind_changes_more_than_noise(analysis, [mixed(seed) for seed in range(2)])


@pytest.mark.parametrize("analysis", ["fit", "inference", "temporal"])
def test_nor_does_it_in_published_tables(analysis, shared_data):
    frames = [pd.read_csv(shared_data / name).iloc[:400, columns] for name, columns in PUBLISHED.items()]
    assert_no_kind_changes_more_than_noise(analysis, [frame.sample(frac=1, random_state=0) for frame in frames] * 3)


@each_analysis
@pytest.mark.parametrize("adjustment", ADJUSTMENTS.values(), ids=ADJUSTMENTS)
def test_shuffled_columns_give_no_edge(analysis, adjustment):
    """A rule that holds a rate of error may find one pair by chance."""
    random = np.random.default_rng(0)
    shuffled = mixed(1).apply(lambda column: random.permutation(column.to_numpy()))
    found = edges(analysis, with_design(shuffled, adjustment, random), **adjustment)
    assert len({pair for _, pair in found}) <= 1, found


@pytest.mark.parametrize("analysis", ["fit", "inference"])
@pytest.mark.parametrize("adjustment", ADJUSTMENTS.values(), ids=ADJUSTMENTS)
def test_nor_do_shuffled_reads(analysis, adjustment, shared_data):
    random = np.random.default_rng(0)
    reads = pd.read_csv(shared_data / "amgut.csv").select_dtypes("number").iloc[:, 1:31]
    shuffled = reads.apply(lambda column: random.permutation(column.to_numpy()))
    assert len(edges(analysis, with_design(shuffled, adjustment, random), **adjustment)) <= 1


@each_analysis
@pytest.mark.parametrize("adjusted_for", ["levels", "amount", "weights"])
def test_tied_cells_take_no_order_from_their_rows(analysis, adjusted_for):
    """Ties that were split by a covariate, a weight or a row's place would join columns that are mostly zero."""
    random, adjustment = np.random.default_rng(0), ADJUSTMENTS[adjusted_for]
    sparse = random.lognormal(size=(600, 8)) * (random.random((600, 8)) < 0.2)
    frame = with_design(pd.DataFrame(sparse).add_prefix("x"), adjustment, random)
    found = edges(analysis, frame, transform="rank", **adjustment)
    assert len({pair for _, pair in found}) <= 1, found


@each_analysis
def test_a_small_change_keeps_most_of_the_graph(analysis, table):
    random, first = np.random.default_rng(0), table.columns[0]
    wild = table[table.columns[-1]].astype(float).mask(table.index == 7, 250.0)
    changed = {
        "two rows fewer": (table[:-2], {}),
        "three gaps": (table.assign(**{first: table[first].mask(table.index.isin([3, 50, 90]))}), {}),
        "a wild cell": (table.assign(**{wild.name: wild}), {}),
        "a covariate": (with_design(table, ADJUSTMENTS["levels"], random), ADJUSTMENTS["levels"]),
    }
    before = edges(analysis, table)
    kept = {name: len(before & edges(analysis, frame, **options)) for name, (frame, options) in changed.items()}
    assert min(kept.values()) >= len(before) / 2, (kept, len(before))
