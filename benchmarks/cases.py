"""The data that speed is measured on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.measuring import REFERENCE_DATA
from nodewise.arrays import Floats
from nodewise.estimation.simulation import simulate

_BLOCK = 1000


@dataclass(frozen=True)
class Case:
    name: str
    values: Floats
    penalty: float

    @property
    def label(self) -> str:
        return f"{self.name}, {self.values.shape[0]:,} x {self.values.shape[1]:,}"


def graph_data(family: str, n: int, p: int, seed: int) -> Floats:
    """Unconnected graphs of up to 1,000 nodes side by side, so that any width is quick to draw."""
    return np.hstack(
        [simulate(family, n, min(_BLOCK, p - start), seed + start).values for start in range(0, p, _BLOCK)]
    )


def chance_penalty(n: int, p: int) -> float:
    """About where tuning rules land: sqrt(2 log p / n)."""
    return float(np.sqrt(2 * np.log(p) / n))


def shaped_case(shape: str, seed: int) -> Case:
    """A random graph's data, for a shape such as 3100x3000."""
    n, p = map(int, shape.split("x"))
    return Case("random", graph_data("random", n, p, seed), chance_penalty(n, p))


def cases(seed: int, stretch: float = 1.0) -> Iterator[Case]:
    """`stretch` multiplies the rows and divides the columns, to give other shapes of each kind."""
    for name, family, rows, columns in [
        ("small", "random", 500, 50),
        ("wide", "random", 200, 1000),
        ("wider", "clusters", 500, 5000),
        ("square", "band", 1000, 1000),
        ("nearly square", "random", 4000, 3000),
        ("tall", "scale_free", 20_000, 300),
        ("hubs", "hubs", 300, 2000),
        ("five factors", None, 300, 1000),
    ]:
        n, p = round(rows * stretch), round(columns / stretch)
        if family is None:
            random = np.random.default_rng(seed)
            values = random.standard_normal((n, 5)) @ random.standard_normal((5, p)) + 0.7 * random.standard_normal(
                (n, p)
            )
        else:
            values = graph_data(family, n, p, seed)
        yield Case(name, values, chance_penalty(n, p))
    if (riboflavin := REFERENCE_DATA / "riboflavin.csv").exists():
        yield Case("riboflavin", np.loadtxt(riboflavin, delimiter=",", skiprows=1), 0.6)
