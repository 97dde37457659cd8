"""StARS (Liu, Roeder and Wasserman 2010): the smallest penalty at which subsamples still agree.

With f an edge's frequency over the subsamples, instability is the mean over all pairs of 4 f (1 - f).
The choice is the last penalty before it reaches the tolerated level. It is measured on the OR graph,
so that `rule` never changes the regressions. A discrete node's penalty is in proportion to its standard deviation.
"""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.errors import InputError
from nodewise.estimation.forecast import Effort, Shape
from nodewise.estimation.graph.edges import edges_of
from nodewise.estimation.models.base import NodeModel, resampled
from nodewise.estimation.resampling.replicates import Replicate, Resampling, Tally
from nodewise.estimation.resampling.scheme import RowScheme
from nodewise.estimation.selection.choice import Choice, CriterionPath, TuningRule, option
from nodewise.runtime.pool import Pool

_RATIO = 0.85  # between successive penalties
_STRETCH = 2
_MOST_EDGES = 1_000_000  # in a subsample's graph, at which the grid ends


@dataclass(frozen=True)
class Stars(TuningRule):
    subsamples: int = option(20, "the number of subsamples", ge=2)
    instability: float = option(0.1, "the instability that is tolerated", gt=0, lt=1)
    seed: int = 0

    purpose = "looks for a graph that is stable under subsampling"
    share_of_work = 0.95
    needs_rows = True
    needs_standardised = True

    @property
    def replicates(self) -> dict[str, int]:
        return {"subsamples": self.subsamples}

    def effort(self, shape: Shape) -> Effort:
        return Effort(fits=3 * self.subsamples, depth=2, resamples=True)

    def choose(self, model: NodeModel, pool: Pool) -> Choice:
        sample = model.sample
        size = int(0.8 * sample.n) if sample.n <= 144 else int(10 * np.sqrt(sample.n))
        grid = _grid(model, size)
        values, degenerate, stretches, exhausted = np.empty(0), 0, 0, False
        # Tolerated instability is rarely reached above two standard errors of a subsample's correlation.
        stretch = max(int((grid >= 2 / np.sqrt(size)).sum()), _STRETCH)
        while not (exhausted or (values >= self.instability).any()):
            part = pool.part(1 - 0.5**stretches, 1 - 0.5 ** (stretches + 1))
            more, degenerate, edges = self._instabilities(model, size, grid[len(values) :][:stretch], part)
            values, stretch, stretches = np.append(values, more), _STRETCH, stretches + 1
            exhausted = len(values) == len(grid) or edges > _MOST_EDGES
        if values[0] >= self.instability:
            grid, values = self._extended_upwards(model, size, grid, values, pool.silent())
        crossed = np.flatnonzero(values >= self.instability)
        step = max(crossed[0] - 1, 0) if len(crossed) else len(values) - 1
        return Choice(
            grid[step] * model.penalty_scales(),
            "The penalty was chosen by StARS (Liu, Roeder and Wasserman 2010).",
            f"The penalty is the smallest on the grid at which {self.subsamples} subsamples of {size:,} rows have an "
            f"instability under {self.instability:g}. StARS errs towards too many edges, and finds some in pure noise.",
            {"instability": float(values[step]), "subsample_size": size, "degenerate_subsamples": degenerate},
            CriterionPath("instability", grid[: len(values)], values),
            np.flatnonzero(sample.usable & (len(crossed) == 0)),
        )

    def _extended_upwards(
        self, model: NodeModel, size: int, grid: Floats, values: Floats, pool: Pool
    ) -> tuple[Floats, Floats]:
        """Subsamples can be unstable where the whole sample's graph is empty, but not at a penalty of 1."""
        above = grid[0] / _RATIO ** np.arange(max(np.ceil(np.log(grid[0]) / np.log(_RATIO)), 1), 0, -1)
        return np.append(above, grid), np.append(self._instabilities(model, size, above, pool)[0], values)

    def _instabilities(self, model: NodeModel, size: int, penalties: Floats, pool: Pool) -> tuple[Floats, int, float]:
        """Also the number of subsamples left out, and the mean number of edges at the last penalty."""
        sample = model.sample
        seconds = sample.p**2 * (size * 1e-11 + len(penalties) * 5e-9)
        subsamples = Resampling(
            _graphs, (model, RowScheme.of(sample.rows), size, penalties), self.subsamples, self.seed, pool, seconds
        )
        tallies = [Tally() for _ in penalties]
        for graphs in subsamples:
            for tally, keys in zip(tallies, graphs, strict=True):
                tally.add(keys)
        count = self.subsamples - subsamples.degenerate
        if count < 2:
            raise InputError("Too few rows are left in the subsamples for StARS. Use tuning=auto.")
        disagreements = [4 * (tally.counts @ (count - tally.counts)) / count**2 for tally in tallies]
        return np.array(disagreements) / sample.pairs, subsamples.degenerate, tallies[-1].counts.sum() / count


def _grid(model: NodeModel, size: int) -> Floats:
    """From the empty graph down to where a subsample's fits are nearly saturated."""
    largest = (model.largest_penalties() / model.penalty_scales()).max()
    top, bottom = max(largest * (1 + 1e-9), 1e-3), 0.25 / np.sqrt(size)
    return top * _RATIO ** np.arange(max(np.log(bottom / top) / np.log(_RATIO), 2))


def _graphs(shared: tuple[NodeModel, RowScheme, int, Floats], replicate: Replicate) -> list[Indices]:
    model, scheme, size, penalties = shared
    subsample = resampled(model, scheme.subsample(size, replicate.random()), replicate.pool)
    grid = np.where(model.sample.usable, np.outer(penalties, model.penalty_scales()), np.inf)
    return [edges_of(fit.coefficients).keys for fit in subsample.path(grid, replicate.pool)]
