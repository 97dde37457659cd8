"""A model's parameters, from some rows and a graph.

They are estimated on the rows as the stored steps leave them when each comes alone, so that they suit new rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nodewise import __version__
from nodewise.arrays import Floats, Indices, Mask
from nodewise.estimation.data.sample import LINKED
from nodewise.prediction.columns import Layout, after_steps
from nodewise.prediction.discrete import regressed
from nodewise.prediction.likelihood import by_em
from nodewise.prediction.model import Model
from nodewise.preparation.prepared import Prepared
from nodewise.preparation.serving import Serving, StoredStep
from nodewise.runtime.pool import Pool
from nodewise.schemas.model import FORMAT, Formula, ModelDocument, Precision, StoredVariable
from nodewise.variables import Variable

_MOST_MISFIT = 0.6
_LEAST_SCALE = 1e-9
"""Of a constant column, relative to its value, so that any other value is wild."""


@dataclass(frozen=True)
class Recipe:
    """What is fitted to all rows, and to each fold's."""

    values: Floats
    """The table's rows, with one column for each variable."""
    variables: list[StoredVariable]
    steps: Sequence[StoredStep]
    servings: Sequence[Serving]
    notes: list[str]
    sources: Mapping[int, Sequence[int]]

    @property
    def layout(self) -> Layout:
        return Layout.of(self.variables, sum(serving.hidden for serving in self.servings))

    def fitted(self, rows: Indices, graph: Mask, pool: Pool) -> Model:
        given, layout, steps = self.values[rows], self.layout, []
        values = given
        for chosen in self.steps:
            if (step := chosen.fitted(values, None)).nodes:
                steps.append(step)
                values = after_steps(values, [step])
        standard, means, scales = _standardised(layout.columns(values))
        weights = np.ones(len(rows))
        for serving in self.servings:
            weights = weights if serving.weigh is None else serving.weigh(standard[:, layout.starts[: len(graph)]])
        joined = np.ones((len(layout.starts),) * 2, bool)
        joined[: len(graph), : len(graph)] = graph | np.eye(len(graph), dtype=bool)
        joined = joined[np.ix_(layout.owners, layout.owners)]
        own = int(np.count_nonzero(layout.owners < len(graph)))
        centre, precision, filled = by_em(standard, weights, joined, own, layout.hidden, pool)
        regressions = []
        for node, variable in enumerate(self.variables[: len(graph)]):
            if variable.type in LINKED:
                pool.check()
                columns = np.flatnonzero(joined[layout.starts[node]] & (layout.owners != node))
                cells = np.where(np.isnan(values[:, node]), np.nan, given[:, node])
                regressions.append(regressed(node, variable, cells, filled, columns))
        first, second = np.nonzero(np.triu(precision))
        document = ModelDocument(
            model_format=FORMAT,
            version=__version__,
            n_samples=len(rows),
            variables=self.variables,
            hidden=layout.hidden,
            notes=self.notes,
            means=(means + scales * centre).tolist(),
            scales=scales.tolist(),
            precision=Precision(rows=first.tolist(), columns=second.tolist(), values=precision[first, second].tolist()),
            regressions=regressions,
            formulas=list(self._formulas(np.where(np.isnan(values), np.nan, given))),
        )
        return Model(document, tuple(steps))

    def _formulas(self, values: Floats) -> Iterator[Formula]:
        for node, sources in sorted(self.sources.items()):
            cells = values[:, [node, *sources]]
            cells = cells[~np.isnan(cells).any(axis=1)]
            unordered = any(self.variables[source].type == "categorical" for source in sources)
            if self.variables[node].type == "continuous" and not unordered and len(cells) > len(sources) + 1:
                standard, means, scales = _standardised(cells)
                slopes = np.linalg.lstsq(standard[:, 1:], standard[:, 0])[0]
                # Columns may depend on one another only after a step, such as ranking.
                if np.std(standard[:, 0] - standard[:, 1:] @ slopes) < _MOST_MISFIT:
                    weights = np.nan_to_num(slopes * scales[0] / scales[1:])
                    constant = float(np.nan_to_num(means[0] - weights @ means[1:]))
                    yield Formula(
                        node=node, sources=list(map(int, sources)), weights=weights.tolist(), constant=constant
                    )


def recipe_of(prepared: Prepared, notes: list[str]) -> Recipe:
    table, servings = prepared.table, [each.proposal.serving for each in prepared.taken]
    wanted = {name for serving in servings for name in serving.covariates}
    covariates = [column for column in table.side if column.variable.name in wanted]
    variables = [*table.variables, *(column.variable._replace(role="covariate") for column in covariates)]
    sources = {node: list(others) for serving in servings for node, others in serving.sources.items()}
    values = np.column_stack([table.values, *(column.values for column in covariates)])
    for serving in servings:
        if serving.errors is not None:
            values[serving.errors] = np.nan
    steps = [each.proposal.step for each in prepared.taken if isinstance(each.proposal.step, StoredStep)]
    return Recipe(
        values, list(map(_stored, variables)), steps, servings, notes, {**prepared.sample.collinear, **sources}
    )


def _stored(variable: Variable) -> StoredVariable:
    """A variable with one level has nothing to regress, and counts as ordinal."""
    kind = "ordinal" if len(variable.levels) == 1 else variable.type
    return StoredVariable.model_validate(variable._asdict() | {"type": kind, "levels": list(variable.levels)})


def _standardised(columns: Floats) -> tuple[Floats, Floats, Floats]:
    """Also return the means and scales. Each column is first brought near 1, so that its squares are finite."""
    counts = np.maximum(np.count_nonzero(~np.isnan(columns), axis=0), 1)
    sizes = np.nan_to_num(np.fmax.reduce(np.abs(columns)))
    sizes[sizes < 1e-290] = 1.0
    centred = columns / sizes
    centred -= (means := np.nansum(centred, axis=0) / counts)
    sd = np.sqrt(np.nansum(centred**2, axis=0) / counts)
    sd[sd < 1e-15] = _LEAST_SCALE
    centred /= sd
    return centred, means * sizes, np.maximum(sd * sizes, 1e-300)
