"""The memory and time that the Gaussian model takes."""

import math

from nodewise.estimation.data.gram import prefers_matrix, screen_bytes
from nodewise.estimation.forecast import BYTES_PER_COEFFICIENT, Effort, Shape
from nodewise.runtime.cost import Cost
from nodewise.runtime.pool import available_cpus


def sample_cost(shape: Shape) -> Cost:
    """Forecast the correlations, with room for the copies of the rows."""
    n, p = shape.n, shape.p
    if not shape.has_rows:
        return Cost(48 * p * p, p**3 * 1e-10)
    if shape.has_gaps:
        return Cost(8 * n * p * (shape.copies + 4) + 80 * p * p, p * p * (n + 20 * p) * 1e-9)
    exact = 8 * p * p * (3 + available_cpus()) if prefers_matrix(n, p) else 12 * n * p + min(8 * p * p, 50_000_000)
    factors = 12 * p * p if n > p and not prefers_matrix(n, p) else 0
    seconds = n * p * 3e-9 + p * p * (n * 1.5e-11 + 2e-9) * (shape.regressed if n <= p else 1)
    return Cost(8 * n * p * shape.copies + exact + factors + screen_bytes(p), seconds)


def solving_seconds(shape: Shape, support: float) -> float:
    return shape.p * shape.regressed * (2e-6 + support * (shape.p + support * min(shape.n, shape.p)) * 2e-10)


def fit_cost(shape: Shape, effort: Effort) -> Cost:
    sample, p = sample_cost(shape), shape.p
    support = min(shape.support_at(effort.depth / math.sqrt(shape.n)), effort.most_neighbours)
    solving = solving_seconds(shape, support) if effort.depth else p * p * (p * 2e-10 + 2e-6)
    samples = 1 + effort.resamples * available_cpus()
    return Cost(
        int(sample.memory * samples + p * (support * BYTES_PER_COEFFICIENT + 5_000)),
        2e-4 + (sample.seconds + solving) * effort.fits,
    )
