"""Reads codes such as -99 as missing cells."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nodewise.arrays import Floats
from nodewise.diagnostics.checks.missing_codes import Codes, missing_codes
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom
from nodewise.estimation.data.rows import Rows, Step
from nodewise.preparation.rule import PreprocessingRule, Proposal
from nodewise.preparation.serving import Serving, Stored, Undo
from nodewise.runtime.pool import Pool
from nodewise.schemas.model import require
from nodewise.schemas.network import SampleOptions


@dataclass(frozen=True)
class MissingCodes(Step):
    codes: Codes

    def apply(self, rows: Rows, pool: Pool) -> Rows:
        return replace(rows, values=_without(self.codes.items(), rows.values))


class StoredCodes(Stored):
    step: Literal["missing_codes"] = "missing_codes"
    codes: list[Annotated[list[float], Field(max_length=100)]] = Field(fail_fast=True)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        require(len(self.codes) == len(self.nodes), "each node needs its codes")
        return self

    def applied(self, columns: Floats) -> tuple[Floats, Undo]:
        return _without(enumerate(self.codes), columns), lambda cells, rows, places: cells


def _without(codes_by_column: Iterable[tuple[int, Sequence[float]]], values: Floats) -> Floats:
    values = values.copy()
    for column, codes in codes_by_column:
        values[np.isin(values[:, column], codes), column] = np.nan
    return values


def _propose(stats: ColumnStatistics, symptom: Symptom[Codes], options: SampleOptions) -> Proposal:
    used = sorted({code for codes in symptom.detail.values() for code in codes})
    method = f"Cells with {' or '.join(f'{code:.10g}' for code in used)} beyond a column's range were read as missing."
    nodes = sorted(symptom.detail)
    serving = Serving(lambda values: StoredCodes(nodes=nodes, codes=[list(symptom.detail[node]) for node in nodes]))
    return Proposal(MissingCodes(symptom.detail), symptom.nodes, method, repeated=False, serving=serving)


RULE = PreprocessingRule("missing_codes", missing_codes, _propose)
