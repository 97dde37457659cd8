"""The steps, one a file, in the order in which they are tried."""

from nodewise.preparation.steps import (
    covariates,
    hidden_factors,
    isolation,
    log_ratios,
    logarithm,
    missing_cells,
    missing_codes,
    normal_scores,
    polychoric,
    repeated_rows,
    row_weights,
    series,
    subjects,
)

READING = (missing_codes.RULE,)
"""These come before any incomplete rows are dropped."""
REPAIRS = (
    repeated_rows.RULE,
    row_weights.SAMPLING,
    log_ratios.RULE,
    log_ratios.RANKINGS,
    isolation.RARE,
    logarithm.RULE,
    isolation.DERIVED,
    normal_scores.ON_REQUEST,
)
ADJUSTMENTS = (covariates.RULE, subjects.RULE, series.RULE)
"""These take the columns to be on a linear scale, so normal scores are tried both before and after them."""
COMPLETION = (log_ratios.AGAIN, missing_cells.RULE, hidden_factors.RULE, polychoric.RULE)

RULES = (*READING, *REPAIRS, *ADJUSTMENTS, row_weights.RULE, normal_scores.RULE, *COMPLETION)
