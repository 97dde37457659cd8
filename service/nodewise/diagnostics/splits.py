"""Groups among the rows: their scores on the leading principal components, and the best cut of a vector in two."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Singles
from nodewise.runtime.pool import Pool

_LEAST_GROUP = 0.05
_LEAST_LEVELS = 12  # an answer scale is lumpy by construction
_LEAST_RANGE = 7.4  # in sd within the groups; a uniform variable spans 6.9, and two bells more
_COMPONENTS = 4
_MOST_DECOMPOSED = 32
_POWER_STEPS = 4


@dataclass(frozen=True)
class Split:
    ordered: Singles
    """The standardised values, ascending."""
    below: int
    """How many lie below the cut."""
    share: float
    """Of the variance, between the two sides."""

    @property
    def within(self) -> float:
        return (1 - self.share) ** 0.5

    @property
    def is_two_groups(self) -> bool:
        """Rather than a flat top, a coarse scale or a few outliers."""
        ordered, n = self.ordered, len(self.ordered)
        return bool(
            min(self.below, n - self.below) >= max(_LEAST_GROUP * n, 4)
            and np.count_nonzero(ordered[1:] > ordered[:-1] + 1e-4) >= _LEAST_LEVELS
            and ordered[-1] - ordered[0] > _LEAST_RANGE * self.within
        )

    @property
    def has_valley(self) -> bool:
        """Whether fewer values lie near the cut than near either side's mean, as they do not in one long tail."""
        low, high = self.ordered[: self.below].mean(), self.ordered[self.below :].mean()
        places, reach = np.array([low, (low + high) / 2, high]), 0.6 * self.within
        near = self.ordered.searchsorted(places + reach) - self.ordered.searchsorted(places - reach)
        return bool(near[1] < min(near[0], near[2]))


def splits_of(vectors: Singles) -> list[Split]:
    """One for each row of `vectors`, which are standardised."""
    return [Split(ordered, *_best_cut(ordered)) for ordered in np.sort(vectors)]


def _best_cut(ordered: Singles) -> tuple[int, float]:
    below = np.arange(1, len(ordered))
    shares = ordered[:-1].cumsum(dtype=np.float64) ** 2 / (below * below[::-1])
    best = int(shares.argmax())
    return best + 1, min(float(shares[best]), 1.0)


def leading_scores(columns: Singles, correlation: Floats, pool: Pool) -> Singles:
    """From standardised columns with no NaN, and their correlation matrix, which may be empty."""
    if 0 < len(correlation) <= _MOST_DECOMPOSED:
        loadings = np.linalg.eigh(correlation)[1]
    elif len(correlation):
        loadings = _by_power_steps(lambda basis: correlation @ basis, len(columns), pool)
    else:
        loadings = _by_power_steps(lambda basis: columns @ (columns.T @ basis.astype(np.float32)), len(columns), pool)
    return loadings.T[: -_COMPONENTS - 1 : -1].astype(np.float32, order="C") @ columns


def _by_power_steps(times: Callable[[Floats], np.ndarray], p: int, pool: Pool) -> Floats:
    """Subspace iteration, leading vector last. A component that stands out from the rest is found in a few
    steps, and one that does not holds no groups far enough apart to see."""
    image = np.random.default_rng(0).standard_normal((p, _COMPONENTS + 2))
    for _ in range(_POWER_STEPS + 1):
        pool.check()
        basis = np.linalg.qr(image)[0]
        image = times(basis)
    return basis @ np.linalg.eigh(basis.T @ image)[1]
