"""Makes isolated nodes of the columns that would only distort the others' edges."""

from dataclasses import dataclass, replace

from nodewise.arrays import Indices
from nodewise.diagnostics.checks.derived_columns import derived_columns
from nodewise.diagnostics.checks.rare_columns import rare_columns
from nodewise.diagnostics.statistics import ColumnStatistics, Symptom
from nodewise.estimation.data.rows import Rows, Step
from nodewise.findings import listed
from nodewise.preparation.rule import Check, PreprocessingRule, Proposal
from nodewise.preparation.serving import Serving
from nodewise.runtime.pool import Pool
from nodewise.schemas.network import SampleOptions


@dataclass(frozen=True)
class Isolation(Step):
    nodes: frozenset[int]

    def apply(self, rows: Rows, pool: Pool) -> Rows:
        return replace(rows, isolated=rows.isolated | self.nodes)


def _rule(name: str, check: Check, kind: str) -> PreprocessingRule:
    def propose(
        stats: ColumnStatistics, symptom: Symptom[dict[int, Indices] | None], options: SampleOptions
    ) -> Proposal:
        method = f"{kind} took no part in the regressions: {listed(stats.named(symptom.nodes))}."
        serving = Serving(sources=symptom.detail or {})
        return Proposal(Isolation(frozenset(symptom.nodes.tolist())), symptom.nodes, method, serving=serving)

    return PreprocessingRule(name, check, propose)


RARE = _rule("rare_columns", rare_columns, "Variables that hardly varied")
DERIVED = _rule("derived_columns", derived_columns, "Variables that were computed from others")
