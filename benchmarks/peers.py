"""What users would run instead."""

import warnings
from typing import Any

import joblib
import numpy as np
import pyhuge
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LassoCV

from nodewise.arrays import Floats


def huge_path(values: Floats, penalties: Any = None) -> Any:
    return pyhuge.huge(values, lambda_=penalties, verbose=False, input_type="data")


def huge_selected(values: Floats, criterion: str | None = None) -> csr_array:
    """pyhuge's OR graph, by default tuned by RIC."""
    return csr_array(pyhuge.huge_select(huge_path(values), criterion=criterion, verbose=False).refit)


def sklearn_loop(values: Floats, penalty: float | None) -> csr_array:
    """The OR graph from one Lasso for each node, or one ten-fold LassoCV, on all cores."""
    scaled = (values - values.mean(axis=0)) / values.std(axis=0)
    rows = joblib.Parallel(-1)(joblib.delayed(_one_node)(scaled, node, penalty) for node in range(scaled.shape[1]))
    chosen = np.array(rows) != 0
    return csr_array(chosen | chosen.T)


def _one_node(scaled: Floats, node: int, penalty: float | None) -> Floats:
    model = LassoCV(cv=10) if penalty is None else Lasso(penalty)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return np.insert(model.fit(np.delete(scaled, node, axis=1), scaled[:, node]).coef_, node, 0.0)
