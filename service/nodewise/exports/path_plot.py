"""The number of edges against the penalty, as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nodewise.exports.markup import filled
from nodewise.schemas.fit import FitResult
from nodewise.schemas.path import EdgeCounts, PathResult

_LEFT, _RIGHT, _TOP, _BOTTOM = 70.0, 620.0, 36.0, 256.0


@dataclass(frozen=True)
class Plot:
    label: str
    """Of the x axis."""
    xs: Sequence[float]
    series: dict[str, Sequence[int]]
    """Edge counts, by rule."""
    reported: tuple[float, int] | None = None
    """Where the reported graph lies."""


def render(result: PathResult) -> bytes:
    return drawn(_along(result["steps"])).encode()


def plot_of(result: FitResult) -> Plot | None:
    """The path of a fit or, failing that, its sensitivity."""
    edges, penalty = len(result["edges"]), result["tuning"]["penalty"]
    if "path" in result:
        if penalty is None:
            penalty = float(np.median([node["penalty"] for node in result["nodes"]]))
        return _along(result["path"], (penalty, edges))
    if (sensitivity := result["diagnostics"].get("sensitivity")) is None:
        return None
    looser, stricter = sensitivity["looser"], sensitivity["stricter"]
    return Plot(
        f"{sensitivity['varied'].replace('_', ' ').capitalize()}, relative to that chosen",
        (looser["factor"], 1.0, stricter["factor"]),
        {result["settings"]["rule"]: (looser["edges"], edges, stricter["edges"])},
        (1.0, edges),
    )


def _along(steps: Sequence[EdgeCounts], reported: tuple[float, int] | None = None) -> Plot:
    series: dict[str, Sequence[int]] = {
        "or": [step["edges_or"] for step in steps],
        "and": [step["edges_and"] for step in steps],
    }
    return Plot("Penalty", [step["penalty"] for step in steps], series, reported)


def drawn(plot: Plot) -> str:
    reported = [plot.reported] if plot.reported else []
    xs = [*plot.xs, *(x for x, _ in reported)]
    logarithmic = min(xs) > 0 and max(xs) > 5 * min(xs)
    x_ticks = _decades(min(xs), max(xs)) if logarithmic else _steps(min(xs), max(xs))
    y_ticks = _steps(0, max(5, *map(max, plot.series.values()), *(count for _, count in reported)))
    scale = math.log if logarithmic else float
    x_range = (scale(min(*xs, *x_ticks)), scale(max(*xs, *x_ticks)))

    def point(x: float, y: float) -> tuple[float, float]:
        return np.interp(scale(x), x_range, (_LEFT, _RIGHT)), _BOTTOM + (_TOP - _BOTTOM) * y / y_ticks[-1]

    return filled(
        "path.svg",
        frame=(_LEFT, _RIGHT, _TOP, _BOTTOM),
        label=plot.label + logarithmic * " (log scale)",
        x_ticks=[(point(x, 0)[0], f"{x:g}") for x in x_ticks],
        y_ticks=[(point(xs[0], y)[1], f"{y:,.0f}") for y in y_ticks],
        series={rule: list(map(point, plot.xs, counts)) for rule, counts in plot.series.items()},
        reported=[point(*place) for place in reported],
    )


def _steps(low: float, high: float) -> list[float]:
    """About five round numbers that span a range."""
    rough = max(high - low, 0.1 * high) / 5
    if rough < 1e-300:
        return [0.0, 1.0]
    step = min(round_number for round_number in _round_numbers(rough, rough) if round_number >= rough)
    return [step * count for count in range(math.floor(low / step), math.ceil(high / step) + 1)]


def _decades(low: float, high: float) -> list[float]:
    inside = [round_number for round_number in _round_numbers(low, high) if low <= round_number <= high]
    return inside if len(inside) < 10 else inside[:: 3 * math.ceil(len(inside) / 24)]


def _round_numbers(low: float, high: float) -> list[float]:
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 2)
    return [float(f"{digit}e{power}") for power in powers for digit in (1, 2, 5)]
