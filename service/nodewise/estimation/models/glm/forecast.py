"""The memory and time that the model for discrete nodes takes."""

import math
from dataclasses import replace

from nodewise.estimation.forecast import Effort, Shape
from nodewise.estimation.models.gaussian.forecast import fit_cost
from nodewise.runtime.cost import Cost
from nodewise.runtime.pool import available_cpus

_USUAL_NEIGHBOURS = 6
_BYTES_PER_BLOCK = 100_000_000


def mixed_cost(shape: Shape, effort: Effort) -> Cost:
    """To the Gaussian model's cost on all of the columns, add Newton's method for each node."""
    n, p = shape.n, shape.p
    levels = [len(variable.levels) for variable in shape.discrete if variable.type == "categorical"]
    columns, classes = p + sum(levels) - 2 * len(levels), p + sum(levels) - len(levels)
    linear = fit_cost(replace(shape, p=columns, copies=shape.copies + 2 * bool(levels)), effort)
    support = min(shape.support_at(effort.depth / math.sqrt(n)) + _USUAL_NEIGHBOURS - 5, effort.most_neighbours, p)
    sizes = [(1 + support * columns / p) * count for count in (1, *levels)]
    squares = (p - len(levels)) * sizes[0] ** 2 + sum(size**2 for size in sizes[1:])
    seconds = 2e-5 * p + n * (2e-8 * classes + 3e-10 * squares) + 2e-10 * squares * max(sizes)
    blocks = min(50 * classes * (n + columns), _BYTES_PER_BLOCK) + 16 * max(sizes) ** 2
    held = 8 * n * (columns + p) * (1 + effort.resamples * available_cpus()) + blocks * available_cpus()
    return Cost(int(linear.memory + held), linear.seconds + 1e-3 + seconds * effort.fits)
