"""Graphs behind coarse readings: real margins, cuts of normal variables, Ising data and cut questionnaires."""

import argparse
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

import nodewise
from benchmarks import real_margins
from benchmarks.dense import QUESTIONNAIRES, true_network
from benchmarks.discrete_truths import Graph, ising, latent
from benchmarks.measuring import heading, row
from benchmarks.real_margins import latent_rows
from benchmarks.recovery import scores
from nodewise.arrays import Floats

Problem = tuple[pd.DataFrame, Graph]

_BINS = (0.3, 0.5, 0.7, 0.9)
_FLOORED = (0.5, 1.3, 2.0)
"""The cuts of items from 0 to 3 in a healthy sample."""


def _frame(values: Floats) -> pd.DataFrame:
    return pd.DataFrame(values).add_prefix("x")


def _pair(edge: dict[str, Any]) -> tuple[int, int]:
    first, second = sorted(int(edge[end][1:]) for end in ("source", "target"))
    return first, second


def _questionnaires(n: int, levels: int, draws: int, random: np.random.Generator) -> Iterator[Problem]:
    """Yes/no items have a prevalence of 20% to 60%, and the others lean towards 0."""
    for truth in [true_network(*source) for source in QUESTIONNAIRES.values()] * draws:
        (rows, graph), p = latent_rows(truth, n, random), len(truth)
        if levels == 2:
            yield _frame(1 * (rows > ndtri(random.uniform(0.4, 0.8, p)))), graph
        else:
            yield _frame(np.digitize(rows + random.uniform(-0.3, 0.3, p), [-0.2, 0.6, 1.3])), graph


def problem_sets(arguments: argparse.Namespace) -> Iterator[tuple[str, Iterable[Problem]]]:
    seeds, random = range(arguments.seed, arguments.seed + arguments.draws), np.random.default_rng(arguments.seed)
    real = [problem[1:] for problem in real_margins.problems(arguments.seed, arguments.development)]
    yield f"Real margins, {len(real)} tables", real
    for name, truth, shapes in (
        ("Normal variables cut to yes/no", latent, ((300, 30), (1000, 30), (5000, 30), (20_000, 30))),
        ("Ising", ising, ((300, 20), (1000, 40), (5000, 30))),
    ):
        for n, p in shapes:
            yield f"{name}, {n:,} x {p}", [(each.frame(), each.truth) for each in map(partial(truth, n, p), seeds)]
    for levels in (2, 4):
        for n in (300, 1000):
            yield f"Questionnaires, {levels} levels, {n:,} rows", list(_questionnaires(n, levels, len(seeds), random))


def recovery(arguments: argparse.Namespace) -> None:
    """Also how well the probabilities hold."""
    bins = (f"Stated: real, to {top:g}" for top in (*_BINS, 1))
    heading("Truth", "Default: F1 (false)", "`inference` at 0.1", *bins)
    for name, problems in problem_sets(arguments):
        found, listed = [], []
        for table, graph in problems:
            fit, tested = nodewise.fit(table, diagnostics=False), nodewise.inference(table, fdr=0.1)
            found.append([scores(set(map(_pair, result["edges"])), graph) for result in (fit, tested)])
            listed += [(pair["probability"], _pair(pair) in graph) for pair in fit["edges"] + fit["unselected"]]
        stated, real = np.transpose(listed)
        members = (np.digitize(stated, _BINS) == at for at in range(len(_BINS) + 1))
        cells = (f"{stated[each].mean():.2f}: {real[each].mean():.2f}" if each.sum() >= 30 else "" for each in members)
        row(name, *(f"{f1:.3f} ({false:.0%})" for f1, false in np.mean(found, axis=0)), *cells)


def _floor_effect(truth: Floats, sizes: tuple[int, int], random: np.random.Generator) -> pd.DataFrame:
    """The second group lies 1.5 standard deviations higher on every latent variable."""
    groups = np.repeat([0, 1], sizes)
    rows = latent_rows(truth, len(groups), random)[0] + 1.5 * groups[:, None]
    return _frame(np.digitize(rows, _FLOORED)).assign(arm=groups)


def _oversampled(truth: Floats, sizes: tuple[int, int], random: np.random.Generator) -> pd.DataFrame:
    """In the first group, the quarter with the highest totals is six times as likely to be drawn."""
    population = latent_rows(truth, 20 * sizes[0], random)[0]
    odds = np.where(population.sum(axis=1) > np.quantile(population.sum(axis=1), 0.75), 6.0, 1.0)
    drawn = random.choice(len(odds), sizes[0], replace=False, p=odds / odds.sum())
    rows = np.vstack([population[drawn], latent_rows(truth, sizes[1], random)[0]])
    return _frame(rows).assign(arm=np.repeat([0, 1], sizes), w=np.append(1 / odds[drawn], np.ones(sizes[1])))


def differences(arguments: argparse.Namespace) -> None:
    heading("Groups with one network", "Rows", "Structure rejected at 5%", "Strength rejected at 5%")
    truth, random = true_network(*QUESTIONNAIRES["wenchuan"])[5:15, 5:15], np.random.default_rng(arguments.seed)
    for name, groups, options in (("A floor effect", _floor_effect, {}), ("Weights", _oversampled, {"weights": "w"})):
        for sizes in ((300, 300), (2000, 2000), (300, 1200), (1200, 300)):
            tables = (groups(truth, sizes, random) for _ in range(10 * arguments.draws))
            results = [nodewise.difference(table, group="arm", permutations=19, **options) for table in tables]
            shares = (
                np.mean([each[test]["p_value"] <= 0.05 for each in results]) for test in ("structure", "strength")
            )
            row(name, "{:,} and {:,}".format(*sizes), *(f"{share:.1%}" for share in shares))


def main() -> None:
    parts = {part.__name__: part for part in (recovery, differences)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=4000)
    parser.add_argument("--draws", type=int, default=20)
    parser.add_argument("--development", action="store_true", help="use the real tables that constants were chosen on")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.parts:
        parts[name](arguments)


if __name__ == "__main__":
    main()
