"""Takes each group's own means and scales out, so that they call for no step when groups are compared."""

from dataclasses import dataclass

import numpy as np

from nodewise.estimation.data.groups import group_means
from nodewise.estimation.data.moments import reciprocal
from nodewise.estimation.data.rows import Rows, Step
from nodewise.runtime.pool import Pool


@dataclass(frozen=True)
class WithinGroups(Step):
    def apply(self, rows: Rows, pool: Pool) -> Rows:
        nodes, groups = rows.of_type("continuous").nonzero()[0], rows.groups()
        values = rows.columns(nodes)
        centred = values - group_means(values, groups, rows.weights)[groups]
        # Scaled first, so that the squares stay within floating point.
        centred *= reciprocal(np.fmax.reduce(np.abs(values)))
        sd = np.sqrt(group_means(centred * centred, groups, rows.weights))
        return rows.with_columns(nodes, centred * reciprocal(np.where(sd > 1e-14, sd, 0.0))[groups])
