"""Flaws of real tables behind a known sparse graph, and how much of the graph is recovered with no option.

Each table has a clean twin: the same draw without the flaw, or with its structure named. The trial's F1 is the target,
which a few lines of numpy reached on tables of the same design when they were told the flaw.
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.stats import norm, rankdata

import nodewise
from benchmarks.discrete_truths import Graph
from benchmarks.flaws import label, table_with
from benchmarks.measuring import heading, row
from benchmarks.real_margins import latent_rows, sparse_network
from nodewise.arrays import Floats

SHAPES = ((400, 8), (1000, 12), (2000, 15))
_LARGEST_EIGENVALUE = 0.88
"""Of the partial correlations, as in `sparse_network`."""
_BURN_IN = 100


@dataclass(frozen=True)
class Problem:
    """The nodes are named x0, x1 and so on. An edge to any other column is false."""

    table: pd.DataFrame
    twin: pd.DataFrame
    graph: Graph
    options: dict[str, Any] = field(default_factory=dict)
    twin_options: dict[str, Any] = field(default_factory=dict)
    directed: bool = False
    """Whether the graph is that of the cross-lags, which `temporal` estimates."""


Design = Callable[[int, int, Generator], Problem]
"""It takes the numbers of rows and of nodes, which a design with a shape of its own ignores."""


def _frame(values: Floats, **further: Any) -> pd.DataFrame:
    return pd.DataFrame(table_with((), values, 0) | further)


def _gaussian(n: int, p: int, random: Generator, positive: bool = False) -> tuple[Floats, Graph]:
    partial = sparse_network(p, random)
    if positive:
        partial = np.abs(partial) * min(_LARGEST_EIGENVALUE / np.linalg.eigvalsh(np.abs(partial))[-1], 1.0)
    return latent_rows(partial, n, random)


def clean(n: int, p: int, random: Generator) -> Problem:
    values, graph = _gaussian(n, p, random)
    return Problem(_frame(values), _frame(values), graph)


def whole_minutes(n: int, p: int, random: Generator) -> Problem:
    values, graph = _gaussian(n, 8, random, positive=True)
    return Problem(_frame(np.rint(np.exp(6 + values / 4))), _frame(values), graph)


def small_decimals(n: int, p: int, random: Generator) -> Problem:
    values, graph = _gaussian(n, 8, random, positive=True)
    return Problem(_frame(np.exp(-3.6 + values / 4).round(5)), _frame(values), graph)


def mostly_zero_amounts(n: int, p: int, random: Generator) -> Problem:
    """The lowest 70% of each latent variable are read as zero."""
    values, graph = _gaussian(n, p, random)
    amounts = 100 * np.expm1(np.maximum(values - norm.ppf(0.7), 0))
    return Problem(_frame(amounts.round(2)), _frame(values), graph)


def numbered_schools(n: int, p: int, random: Generator) -> Problem:
    """30 schools of 20 pupils, with an intraclass correlation of 0.3, in shuffled rows."""
    values, graph = _gaussian(600, p, random)
    school = random.permutation(600) // 20
    table = _frame(np.sqrt(0.7) * values + random.normal(0, np.sqrt(0.3), (30, p))[school], school=school + 1)
    return Problem(table, table, graph, twin_options={"subject": "school"})


def named_schools(n: int, p: int, random: Generator) -> Problem:
    problem = numbered_schools(n, p, random)
    table = problem.table.assign(school=_names(problem.table["school"], random))
    return replace(problem, table=table, twin=table)


def _names(codes: Any, random: Generator) -> np.ndarray:
    words = ["".join(random.choice(list("abcdefghijklmnopqrstuvwxyz"), 7)).title() for _ in range(max(codes) + 1)]
    return np.array(words)[codes]


def _autoregression(shocks: Floats, random: Generator) -> tuple[Floats, Graph]:
    """Time is the first axis. Each node has its own lag of 0.4 and one cross-lag of 0.3, so the series is stable."""
    p = shocks.shape[-1]
    sources, slopes = (np.arange(p) + random.integers(1, p, p)) % p, 0.4 * np.eye(p)
    slopes[sources, np.arange(p)] = random.choice([-0.3, 0.3], p)
    values = shocks.copy()
    for step in range(1, len(values)):
        values[step] += values[step - 1] @ slopes
    return values[_BURN_IN:], set(zip(sources.tolist(), range(p), strict=True))


def countries_by_years(n: int, p: int, random: Generator) -> Problem:
    """25 years of each country, sorted by year."""
    years, countries = 25, n // 25
    shocks = _gaussian((_BURN_IN + years) * countries, p, random)[0].reshape(-1, countries, p)
    values, graph = _autoregression(shocks, random)
    year, country = np.divmod(np.arange(years * countries), countries)
    values = (values + random.standard_normal((countries, p))).reshape(-1, p)
    table = _frame(values, country=_names(country, random), year=1995 + year)
    return Problem(table, table, graph, twin_options={"subject": "country", "time": "year"}, directed=True)


def _scored(n: int, p: int, random: Generator, scores: Callable[[Floats], dict[str, Any]]) -> Problem:
    """`scores` makes further columns of the items' total."""
    values, graph = _gaussian(n, p, random, positive=True)
    items = (5 + values).round(2)
    return Problem(_frame(items, **scores(items.sum(axis=1))), _frame(items), graph)


def _standardised(total: Floats) -> Floats:
    return (total - total.mean()) / total.std()


def total_with_an_item_absent(n: int, p: int, random: Generator) -> Problem:
    """The absent item correlates by 0.5 with the total of the others."""

    def scores(total: Floats) -> dict[str, Any]:
        absent = 5 + 0.5 * _standardised(total) + random.normal(0, np.sqrt(0.75), n)
        return {"scale": (total + absent).round(2)}

    return _scored(n, p, random, scores)


def t_score(n: int, p: int, random: Generator) -> Problem:
    """A table of norms gives it, so it is a normal score in whole numbers."""
    return _scored(n, p, random, lambda total: {"scale": np.rint(50 + 10 * norm.ppf(rankdata(total) / (n + 1)))})


def percentile(n: int, p: int, random: Generator) -> Problem:
    return _scored(n, p, random, lambda total: {"scale": np.ceil(100 * rankdata(total) / n)})


def total_with_its_cut_off(n: int, p: int, random: Generator) -> Problem:
    return _scored(n, p, random, lambda total: {"scale": total.round(2), "case": 1 * (_standardised(total) > 0.5)})


def _timed(p: int, random: Generator, times: pd.DatetimeIndex, signal: Floats) -> Problem:
    """`signal` has a row for each time, and either a column for each node or one for all."""
    values, graph = _gaussian(len(times), p, random)
    amplitudes = random.uniform(0.5, 1.5, p) * random.choice([-1, 1], p)
    table = _frame(values + amplitudes * signal / signal.std(axis=0), date=times.astype(str))
    return Problem(table, _frame(values), graph)


def _days(n: int) -> pd.DatetimeIndex:
    return pd.date_range("2015-01-01", periods=n)


def _cycle(n: int, p: int, period: float, random: Generator) -> Floats:
    return np.sin(2 * np.pi * (np.arange(n)[:, None] / period + random.random(p)))


def weekends(n: int, p: int, random: Generator) -> Problem:
    return _timed(p, random, _days(n), 1.0 * (_days(n).day_of_week.to_numpy()[:, None] >= 5))


def daily_cycle(n: int, p: int, random: Generator) -> Problem:
    return _timed(p, random, pd.date_range("2015-01-01", periods=n, freq="h"), _cycle(n, p, 24, random))


def yearly_cycle(n: int, p: int, random: Generator) -> Problem:
    return _timed(p, random, _days(n), _cycle(n, p, 365.25, random))


def linear_trend(n: int, p: int, random: Generator) -> Problem:
    return _timed(p, random, _days(n), np.linspace(-1, 1, n)[:, None])


def cross_lags(n: int, p: int, random: Generator) -> Problem:
    """The graph is that of the innovations."""
    shocks, graph = _gaussian(_BURN_IN + n, p, random)
    return Problem(_frame(_autoregression(shocks, random)[0]), _frame(shocks[_BURN_IN:]), graph)


def _answers(n: int, p: int, random: Generator) -> tuple[Floats, Graph]:
    values, graph = _gaussian(n, p, random)
    return 1.0 + np.searchsorted([-1.3, -0.45, 0.45, 1.3], values), graph


def one_answer_throughout(n: int, p: int, random: Generator) -> Problem:
    """5% of the rows, on a scale of 1 to 5. None is at the floor, where they would pass for symptom-free people."""
    answers, graph = _answers(n, p, random)
    careless = random.random((n, 1)) < 0.05
    return Problem(_frame(np.where(careless, random.integers(2, 6, (n, 1)), answers)), _frame(answers), graph)


def rows_of_zeros(n: int, p: int, random: Generator) -> Problem:
    values, graph = _gaussian(n, p, random)
    return Problem(_frame(np.where(random.random((n, 1)) < 0.08, 0, (6 + values).round(2))), _frame(values), graph)


def every_row_twice(n: int, p: int, random: Generator) -> Problem:
    values, graph = _gaussian(n, p, random)
    return Problem(_frame(np.vstack([values, values]).round(3)), _frame(values), graph)


def dont_know_as_six(n: int, p: int, random: Generator) -> Problem:
    """On a scale of 1 to 5, a tenth of the people give it to half of the items, and the others to one in a hundred."""
    answers, graph = _answers(n, p, random)
    unknown = random.random((n, p)) < np.where(random.random((n, 1)) < 0.1, 0.5, 0.01)
    return Problem(_frame(np.where(unknown, 6, answers)), _frame(np.where(unknown, np.nan, answers)), graph)


def oversampled_high_scorers(n: int, p: int, random: Generator) -> Problem:
    """The top 5% of the totals are six times as likely to be drawn."""
    population, graph = _gaussian(20 * n, p, random)
    total = population.sum(axis=1)
    rate = np.where(total > np.quantile(total, 0.95), 6.0, 1.0)
    drawn = random.choice(len(population), n, replace=False, p=rate / rate.sum())
    table = _frame(population[drawn], weight=6 / rate[drawn])
    return Problem(table, _frame(population[:n]), graph, options={"weights": "weight"})


TRIAL_F1: dict[Design, str] = {
    **dict.fromkeys((clean, whole_minutes, small_decimals, mostly_zero_amounts), "0.98"),
    **dict.fromkeys((numbered_schools, named_schools), "0.99"),
    countries_by_years: "0.97",
    **dict.fromkeys((total_with_an_item_absent, t_score, percentile, total_with_its_cut_off), "0.98"),
    **dict.fromkeys((weekends, daily_cycle, yearly_cycle, linear_trend), "0.95 to 1.00"),
    cross_lags: "1.00",
    **dict.fromkeys((one_answer_throughout, rows_of_zeros, every_row_twice), "0.96 or more"),
    dont_know_as_six: "0.98",
    oversampled_high_scorers: "0.97",
}


def problems(design: Design, seed: int, repeats: int) -> Iterator[Problem]:
    for number, (n, p) in enumerate(SHAPES * repeats):
        yield design(n, p, np.random.default_rng([seed, number]))


def analysed(problem: Problem, table: pd.DataFrame, **options: Any) -> tuple[float, dict[str, Any]]:
    """Return the F1 of the edge set, and the result. A refusal scores 0."""
    try:
        result = (nodewise.temporal if problem.directed else nodewise.fit)(table, n_jobs=1, **options)
    except nodewise.InputError:
        return 0.0, {"preparation": [{"step": "refused"}], "diagnostics": {"findings": []}}
    pair = tuple if problem.directed else frozenset
    edges = result["temporal" if problem.directed else "edges"]
    found = {pair((edge["source"], edge["target"])) for edge in edges if edge["source"] != edge["target"]}
    true = {pair((f"x{source}", f"x{target}")) for source, target in problem.graph}
    return 2 * len(found & true) / (len(found) + len(true)), result


def _shares(counts: Counter[str], draws: int) -> str:
    return ", ".join(f"{name} {count / draws:.0%}" for name, count in counts.most_common())


def report(design: Design, seed: int, repeats: int) -> None:
    scores, warned, steps, codes = [], [], Counter[str](), Counter[str]()
    for problem in problems(design, seed, repeats):
        f1, result = analysed(problem, problem.table, **problem.options)
        # With prepare=none, text would be refused, and an id or a weight would be a node.
        numbers = problem.table.filter(regex=r"^(x\d+|scale|case)$")
        plain = analysed(problem, numbers, prepare="none")[0]
        scores.append((f1, plain, analysed(problem, problem.twin, **problem.twin_options)[0]))
        found = {finding["code"] for finding in result["diagnostics"]["findings"] if finding["severity"] == "warning"}
        warned.append(bool(found))
        codes.update(sorted(found))
        steps.update(step["step"] for step in result["preparation"])
    means = (f"{mean:.3f}" for mean in np.mean(scores, axis=0))
    shares = f"{np.mean(warned):.0%}", _shares(codes, len(scores)), _shares(steps, len(scores))
    row(label((design,)), *means, TRIAL_F1[design], *shares)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the tables whose name holds one of these")
    parser.add_argument("--seed", type=int, default=7000)
    parser.add_argument("--repeats", type=int, default=4, help=f"draws of each of the {len(SHAPES)} shapes")
    arguments = parser.parse_args()
    words = [name.replace(" ", "_") for name in arguments.names]
    designs = [design for design in TRIAL_F1 if not words or any(word in design.__name__ for word in words)]
    if not designs:
        parser.error(f"the tables are {', '.join(design.__name__ for design in TRIAL_F1)}")
    warnings.simplefilter("ignore", nodewise.NodewiseWarning)
    heading("Table", "F1", "prepare=none", "Clean twin", "Trial", "Warned", "Warnings", "Steps")
    for design in designs:
        report(design, arguments.seed, arguments.repeats)


if __name__ == "__main__":
    main()
