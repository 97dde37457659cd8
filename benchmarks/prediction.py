"""Filled gaps, flagged rows and intervals against scikit-learn: `python -m benchmarks.prediction [--speed | --latent]`.

Each model is fitted with no option to 400 rows of 64 columns, and judged on 1,000 further rows of the same draw.

- Gaps: a tenth of the cells are removed. The RMSE is in each column's standard deviations, over continuous cells.
  The share of wrong levels is over the others, where IterativeImputer gets dummies and its likeliest level counts.
- Odd rows: one continuous cell of each row is moved up or down by 3 standard deviations of its column. The AUC is of
  those rows against the rows as they were. The peers get dummies too.
"""

import argparse
import statistics
import tempfile
import warnings
from collections.abc import Callable

import numpy as np
import orjson
from sklearn.covariance import LedoitWolf
from sklearn.ensemble import IsolationForest
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.metrics import roc_auc_score

import nodewise
from benchmarks.discrete_truths import mixed_field
from benchmarks.measuring import duration, hardware, heading, row, timed
from nodewise.arrays import Floats, Indices
from nodewise.estimation.simulation import simulate

TRAINING, NEW, COLUMNS = 400, 1000, 64
Draw = Callable[[int], tuple[Floats, Indices]]
"""From a seed to the rows, and each column's number of levels, which is 0 for a continuous one."""


def gaussian(family: str, change: Callable[[Floats], Floats] = np.asarray) -> Draw:
    return lambda seed: (change(simulate(family, TRAINING + NEW, COLUMNS, seed).values), np.zeros(COLUMNS, int))


def mixed(seed: int) -> tuple[Floats, Indices]:
    problem = mixed_field(TRAINING + NEW, COLUMNS, seed)
    return problem.values, problem.levels


DRAWS = {
    "Gaussian, chain": gaussian("chain"),
    "Gaussian, random": gaussian("random"),
    "Gaussian, band": gaussian("band"),
    "log-normal, chain": gaussian("chain", np.exp),
    "log-normal, random": gaussian("random", np.exp),
    "mixed": mixed,
}


def table_of(values: Floats, levels: Indices) -> dict[str, np.ndarray]:
    words = np.array([*"abcd", None], object)
    return {
        f"x{at}": words[np.nan_to_num(column, nan=-1).astype(int)] if levels[at] else column
        for at, column in enumerate(values.T)
    }


def dummies_of(values: Floats, levels: Indices) -> Floats:
    """The continuous columns come first. The others have a dummy for each level but their first."""
    dummies = [
        np.where(np.isnan(values[:, [at]]), np.nan, values[:, [at]] == np.arange(1, levels[at]))
        for at in np.flatnonzero(levels)
    ]
    return np.hstack([values[:, levels == 0], *dummies])


def from_dummies(columns: Floats, levels: Indices) -> Floats:
    values, start = np.empty((len(columns), len(levels))), np.count_nonzero(levels == 0)
    values[:, levels == 0] = columns[:, :start]
    for at in np.flatnonzero(levels):
        own, start = columns[:, start : start + levels[at] - 1], start + levels[at] - 1
        values[:, at] = np.column_stack([1 - own.sum(axis=1), own]).argmax(axis=1)
    return values


def as_numbers(rows: list[list]) -> Floats:
    return np.array([["abcd".index(cell) if isinstance(cell, str) else cell for cell in row] for row in rows], float)


def figures(draw: Draw, seed: int) -> dict[str, float]:
    (values, levels), random = draw(seed), np.random.default_rng(seed)
    training, new, sd, continuous = values[:TRAINING], values[TRAINING:], values.std(axis=0), levels == 0
    model, known = nodewise.fit(table_of(training, levels), model=True)["model"], dummies_of(training, levels)
    gaps = random.random(new.shape) < 0.1
    gappy, moved, culprits = np.where(gaps, np.nan, new), new.copy(), random.choice(np.flatnonzero(continuous), NEW)
    moved[np.arange(NEW), culprits] += 3 * sd[culprits] * random.choice([-1, 1], NEW)
    usual, filled, odd = (
        nodewise.predict(table_of(rows, levels), model=model, expected=rows is gappy) for rows in (new, gappy, moved)
    )
    with warnings.catch_warnings(action="ignore"):
        imputed = IterativeImputer(random_state=0).fit(known).transform(dummies_of(gappy, levels))
    found = {}
    for who, rows in (("ours", as_numbers(filled["completed"])), ("theirs", from_dummies(imputed, levels))):
        found[f"rmse {who}"] = np.sqrt(np.mean(((rows - new) / sd)[gaps & continuous] ** 2))
        found[f"wrong {who}"] = np.mean((rows != new)[gaps & ~continuous]) if levels.any() else np.nan
    both, is_odd = dummies_of(np.vstack([new, moved]), levels), np.arange(2 * NEW) >= NEW
    mean, scale = known.mean(axis=0), known.std(axis=0)
    within = (as_numbers(filled["lower"]) <= new) & (new <= as_numbers(filled["upper"]))
    return found | {
        "auc": roc_auc_score(is_odd, usual["scores"] + odd["scores"]),
        "ledoit": roc_auc_score(is_odd, LedoitWolf().fit((known - mean) / scale).mahalanobis((both - mean) / scale)),
        "forest": roc_auc_score(is_odd, -IsolationForest(random_state=0).fit(known).score_samples(both)),
        "named": np.mean([blamed == f"x{culprit}" for blamed, culprit in zip(odd["blamed"], culprits, strict=True)]),
        "flagged": np.mean(usual["flagged"]),
        "flagged at 1%": np.mean(np.array(usual["p_values"]) <= 0.01),
        "covered": within[gaps & continuous].mean(),
    }


def accuracy(seeds: range) -> None:
    heading(
        *("Data", "RMSE", "IterativeImputer", "AUC", "Ledoit-Wolf", "IsolationForest", "Cell named"),
        *("Flagged at 5%", "at 1%", "95% intervals cover"),
    )
    for name, draw in DRAWS.items():
        runs = [figures(draw, seed) for seed in seeds]
        mean = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
        decimals = (f"{mean[key]:.3f}" for key in ("rmse ours", "rmse theirs", "auc", "ledoit", "forest"))
        row(name, *decimals, *(f"{mean[key]:.1%}" for key in ("named", "flagged", "flagged at 1%", "covered")))
    print(f"\nWrong levels in the mixed data: {mean['wrong ours']:.1%}, to {mean['wrong theirs']:.1%}.")


CUTS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "yes/no": lambda latent, shifts: (latent > shifts) * 1.0,
    "five levels": lambda latent, shifts: np.searchsorted([-1, -0.3, 0.3, 1], latent - shifts) + 1.0,
    "zero-heavy": lambda latent, shifts: np.maximum(np.expm1((latent - shifts / 2) / 2), 0.0),
}


def latent_figures(name: str, seed: int, polychoric: bool) -> dict[str, float]:
    """1,000 rows of 16 cuts of normal variables are fitted, and each cell of 2,000 more is predicted from the rest."""
    latent = simulate("chain", 3000, 16, seed).values
    training, new = np.split(CUTS[name](latent, np.random.default_rng(seed).uniform(-1, 1, 16)), [1000])
    result = nodewise.predict(new, model=nodewise.fit(training, polychoric=polychoric, model=True), expected=True)
    expected, lower, upper = (np.array(result[field], float) for field in ("expected", "lower", "upper"))
    for node, chances in result["probabilities"].items():
        expected[:, result["names"].index(node)] = chances["1"]
    return {
        "rmse": np.sqrt(np.mean(((expected - new) / new.std(axis=0)) ** 2)),
        "flagged": np.mean(result["flagged"]),
        "flagged at 1%": np.mean(np.array(result["p_values"]) <= 0.01),
        "covered": 1 - np.mean((new < lower) | (new > upper)),
    }


def latent_accuracy(seeds: range) -> None:
    heading("Data", "RMSE", "Without `polychoric`", "Flagged at 5%", "at 1%")
    for name in CUTS:
        observed, latent = ([latent_figures(name, seed, polychoric) for seed in seeds] for polychoric in (False, True))
        errors = (f"{np.mean([run['rmse'] for run in runs]):.3f}" for runs in (latent, observed))
        row(name, *errors, *(f"{np.mean([run[key] for run in latent]):.1%}" for key in ("flagged", "flagged at 1%")))


def speed(n: int) -> None:
    """Each is fitted beforehand to 1,000 rows of 100 columns, and may use every core."""
    from benchmarks.http_speed import Target
    from tests.servers import Server

    values = np.ascontiguousarray(simulate("random", 1000 + n, 100, 0).values)
    training, new = values[:1000], values[1000:]
    gaps = np.random.default_rng(0).random(new.shape) < 0.1
    gappy, model = np.where(gaps, np.nan, new), nodewise.fit(training, model=True)["model"]
    estimator, forest = nodewise.NodewiseLasso(n_jobs=-1).fit(training), IsolationForest(n_jobs=-1).fit(training)
    with warnings.catch_warnings(action="ignore"):
        imputing, imputed = timed(lambda imputer=IterativeImputer().fit(training): imputer.transform(gappy))  # noqa: B008
    scoring = timed(lambda: forest.score_samples(new))[0]
    print(hardware())
    heading(f"{n:,} rows", "nodewise", "scikit-learn", "Times as fast")
    for name, work, theirs in (
        ("`score_samples`", lambda: estimator.score_samples(new), scoring),
        ("`predict`, scores only", lambda: nodewise.predict(new, model=model, completed=False), scoring),
        ("`impute`", lambda: estimator.impute(gappy), imputing),
        ("`predict`, with `completed`", lambda: nodewise.predict(gappy, model=model), imputing),
    ):
        work()
        ours = timed(work)[0]
        row(name, duration(ours), duration(theirs), f"{theirs / ours:.1f}")
    errors = (np.sqrt(np.mean((rows - new)[gaps] ** 2)) for rows in (estimator.impute(gappy), imputed))
    print("\nRMSE of the filled cells: {:.3f}, to {:.3f}.".format(*errors))
    bodies = {
        "One row against 100 nodes": ("predict", {"model": model, "data": new[:1].tolist()}),
        "A fit of 100 x 10": ("fit", {"data": training[:100, :10].round(3).tolist()}),
    }
    heading("Over HTTP", "Median")
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        server.wait_until_all_loaded()
        for name, (route, body) in bodies.items():
            row(
                name,
                duration(
                    statistics.median(
                        Target(server.client.base_url.port, f"/v1/{route}", orjson.dumps(body)).latencies(3)
                    )
                ),
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--latent", action="store_true")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.seeds)
    speed(given.rows) if given.speed else (latent_accuracy if given.latent else accuracy)(seeds)
