"""Each column as it was given."""

import numpy as np

from nodewise.diagnostics.case import Verdict
from nodewise.diagnostics.profile import profile
from nodewise.diagnostics.residuals import ResidualStatistics
from nodewise.schemas.diagnostics import Feature


def features(fit: ResidualStatistics) -> Verdict:
    case = fit.case
    as_fitted = fit.stats.rows.values is case.original
    given = fit.profile if as_fitted else profile(case.original, case.pool.silent())
    absent = (len(case.original) - given.count).astype(np.int64)
    figures = (column.tolist() for column in (given.mean, given.sd, given.low, given.high, absent, given.skew))
    entries: list[Feature] = [
        {"name": name, "mean": mean, "sd": sd, "min": low, "max": high, "missing": missing, "skew": skew}
        if low <= high
        else {"name": name, "mean": None, "sd": None, "min": None, "max": None, "missing": missing, "skew": None}
        for name, mean, sd, low, high, missing, skew in zip(case.names, *figures, strict=True)
    ]
    return Verdict({"rows_examined": len(fit.examined), "features": entries})
