"""Reads codes such as -99 as missing cells."""

from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from nodewise.arrays import Floats
from nodewise.diagnostics.checks.missing_codes import NodeCodes, missing_codes
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom
from nodewise.estimation.data.rows import Rows
from nodewise.preparation.rule import PreprocessingRule, Proposal, StoredStep
from nodewise.runtime.pool import Pool
from nodewise.schemas.model import require
from nodewise.schemas.network import SampleOptions


class MissingCodes(StoredStep):
    step: Literal["missing_codes"] = "missing_codes"
    codes: list[Annotated[list[float], Field(max_length=100)]] = Field(fail_fast=True)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        require(len(self.codes) == len(self.nodes), "each node needs its codes")
        return self

    def apply(self, rows: Rows, pool: Pool) -> Rows:
        return replace(super().apply(rows, pool) if rows.codes is None else rows, codes={})

    def transform(self, columns: Floats) -> Floats:
        columns = columns.copy()
        for column, codes in zip(columns.T, self.codes, strict=True):
            column[np.isin(column, codes)] = np.nan
        return columns


def _propose(stats: ColumnStatistics, symptom: Symptom[NodeCodes], options: SampleOptions) -> Proposal:
    found = stats.rows.codes or symptom.detail
    used = sorted({code for codes in found.values() for code in codes})
    method = f"Cells with {' or '.join(f'{code:.10g}' for code in used)} beyond a column's range were read as missing."
    # A node with levels holds their positions, and its codes are not among them.
    nodes = [node for node in symptom.detail if not (stats.rows.variables and stats.rows.variables[node].levels)]
    step = MissingCodes(nodes=nodes, codes=[list(symptom.detail[node]) for node in nodes])
    return Proposal(step, symptom.nodes, method, repeated=False)


RULE = PreprocessingRule("missing_codes", missing_codes, _propose)
