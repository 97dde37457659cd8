"""K-fold cross-validation (Stone 1974) of each node's prediction error, with the scaling learnt inside each fold."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.errors import InputError, option_error
from nodewise.estimation.forecast import Effort, Shape
from nodewise.estimation.models.base import NodeModel
from nodewise.estimation.resampling.replicates import Replicate, Resampling
from nodewise.estimation.resampling.scheme import RowScheme
from nodewise.estimation.selection.choice import Choice, TuningRule, option
from nodewise.estimation.selection.grid import Search, search
from nodewise.runtime.pool import Pool


@dataclass(frozen=True)
class CrossValidation(TuningRule):
    folds: int = option(10, "the number of folds", ge=2)
    cv_choice: Literal["minimum", "one_se"] = option(
        "minimum", "the penalty with the least error, or the largest within one standard error of it"
    )
    shared_penalty: bool = option(False, "choose one penalty for all nodes, not one for each")
    seed: int = 0

    purpose = "cross-validates prediction, and gives too many edges"
    share_of_work = 0.97
    needs_rows = True

    @property
    def replicates(self) -> dict[str, int]:
        return {"folds": self.folds}

    def effort(self, shape: Shape) -> Effort:
        return Effort(fits=10 * self.folds, depth=2, resamples=True)

    def check(self, rows: int, nodes: int) -> None:
        if self.folds > rows and self.folds != CrossValidation.folds:
            raise option_error("folds", f"There are {self.folds:,} folds but only {rows:,} rows.")

    def choose(self, model: NodeModel, pool: Pool) -> Choice:
        sample = model.sample
        self.check(sample.n, sample.p)
        held_out = RowScheme.of(sample.rows).folds(self.folds, self.seed)

        def criterion(grid: Floats, pool: Pool) -> Floats:
            seconds = sample.p * len(grid) * (sample.p + sample.n) * 2e-9
            folds = Resampling(_fold_errors, (model, held_out, grid), len(held_out), self.seed, pool, seconds)
            total, squares, count = np.zeros(grid.shape), np.zeros(grid.shape), 0
            for errors in folds:
                total += errors
                squares += errors.mean(axis=1, keepdims=True) ** 2 if self.shared_penalty else errors**2
                count += 1
            if count < 2:
                raise InputError("Too few rows are left in the folds to cross-validate. Use tuning=auto.")
            mean = total.mean(axis=1, keepdims=True) / count if self.shared_penalty else total / count
            return np.array([total / count, np.sqrt(np.maximum(squares / count - mean**2, 0) / (count - 1))])

        found = search(model, criterion, self.shared_penalty, 0.4, 0.0, pool)
        steps = self._steps(found)
        target = "is least" if self.cv_choice == "minimum" else "is within one standard error of its least"
        return Choice(
            found.at(steps),
            f"Penalties were chosen by {len(held_out)}-fold cross-validation.",
            f"{'The shared' if self.shared_penalty else 'Each'} penalty is where the {len(held_out)}-fold prediction "
            f"error {target}. This tunes prediction, not the graph, and usually admits many false edges.",
            {"folds": len(held_out), "mean_error": float(found.layers[0][steps, np.arange(sample.p)].mean())},
            found.curve(
                "held-out deviance, as a share of each node's own"
                if sample.linked.any()
                else "mean squared prediction error, as a share of each node's variance"
            ),
            np.flatnonzero(found.unfinished & (steps == len(found.penalties) - 1)),
        )

    def _steps(self, found: Search) -> Indices:
        errors, standard_errors = found.layers
        best = found.best(errors)
        if self.cv_choice == "minimum":
            return best
        nodes = np.arange(len(best))
        if self.shared_penalty:
            errors = np.broadcast_to(errors.mean(axis=1, keepdims=True), errors.shape)
        return (errors <= errors[best, nodes] + standard_errors[best, nodes]).argmax(axis=0)


def _fold_errors(shared: tuple[NodeModel, list[Indices], Floats], fold: Replicate) -> Floats:
    model, held_out, grid = shared
    return model.held_out_loss(held_out[fold.number], grid, fold.pool)
