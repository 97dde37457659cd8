"""From a model's variables to its columns, and back to the data's units."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import orjson

from nodewise.arrays import Floats, Indices
from nodewise.estimation.sparse import offsets
from nodewise.preparation.serving import StoredStep
from nodewise.schemas.model import StoredVariable

_WILDEST = 1e9
"""Standardised values are cut off here, so that nothing overflows."""


@dataclass(frozen=True)
class Layout:
    owners: Indices
    """The variable of each column. A hidden cause is a last variable, which is always missing."""
    starts: Indices
    """The first column of each variable."""
    levels: Indices
    """The level for which each column is a dummy, or 0."""
    hidden: int

    @classmethod
    def of(cls, variables: Sequence[StoredVariable], hidden: int) -> "Layout":
        widths = np.array([variable.width for variable in variables] + [1] * hidden)
        owners, starts = np.arange(len(widths)).repeat(widths), offsets(widths)[:-1]
        categorical = np.array([variable.type == "categorical" for variable in variables] + [False] * hidden)
        return cls(owners, starts, (np.arange(len(owners)) - starts[owners] + 1) * categorical[owners], hidden)

    def columns(self, values: Floats) -> Floats:
        if self.hidden:
            values = np.hstack([values, np.full((len(values), self.hidden), np.nan)])
        if not self.levels.any():
            return values
        cells = values[:, self.owners]
        return np.where((self.levels > 0) & ~np.isnan(cells), cells == self.levels, cells)


def standardised(columns: Floats, means: Floats, scales: Floats) -> Floats:
    standard = columns - means
    standard /= scales
    return np.clip(standard, -_WILDEST, _WILDEST, out=standard)


def after_steps(values: Floats, steps: Sequence[StoredStep]) -> Floats:
    values = values.copy() if steps else values
    for step in steps:
        values[:, step.nodes] = step.transform(values[:, step.nodes])
    return values


def before_steps(cells: Floats, nodes: Indices, steps: Sequence[StoredStep]) -> Floats:
    """Take values that these nodes might have after the steps back to the data's units."""
    cells = cells.copy()
    for step in reversed(steps):
        places = np.full(max(nodes.max(initial=0), step.nodes[-1]) + 1, -1)
        places[step.nodes] = np.arange(len(step.nodes))
        own = slice(None) if (changed := places[nodes] >= 0).all() else changed
        cells[own] = step.inverse_transform(cells[own], places[nodes[own]])
    return cells


def log_slopes(values: Floats, steps: Sequence[StoredStep]) -> Floats:
    """Return the logarithm of the derivative of `after_steps` at each cell."""
    slopes = np.zeros(values.shape)
    for step in steps:
        slopes[:, step.nodes] += step.log_slopes(values[:, step.nodes])
        values = values if step is steps[-1] else after_steps(values, [step])
    return slopes


def as_written(values: Floats, levels: Mapping[int, np.ndarray]) -> np.ndarray:
    """Put each level in place of its position, and None in place of NaN."""
    if not levels and not np.isnan(values.max()):
        return values
    cells = np.where(np.isnan(values), np.array(None), values)
    for node, written in levels.items():
        cells[:, node] = written[np.nan_to_num(values[:, node], nan=-1).astype(np.int64)]
    return cells


def written_levels(levels: list[str]) -> np.ndarray:
    """Return the levels, as numbers if all are, and then None."""
    with suppress(orjson.JSONDecodeError):
        numbers = [orjson.loads(level) for level in levels]
        if all(type(number) in (int, float) and abs(number) < 2**53 for number in numbers):
            return np.array([*numbers, None], object)
    return np.array([*levels, None], object)
