"""Binary, categorical and count nodes: their regressions on the filled columns, and what those say of a cell."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, log_softmax, ndtri_exp

from nodewise.arrays import Floats, Indices
from nodewise.estimation.models.glm.columns import FAMILIES
from nodewise.estimation.models.glm.families import curvature, evaluate
from nodewise.schemas.model import Regression, StoredVariable

_PRIOR, _PRIOR_OF_INTERCEPTS = 1 / 1.25**2, 1 / 10**2
"""The precisions of weak normal priors, which keep separation and unseen levels finite (Gelman and others 2008)."""
_MOST_STEPS = 40
_FARTHEST = 8.0
"""Predictors are cut off at so many standard deviations, so that a wild cell's neighbours do not take its blame."""
_MOST_LOG_COUNT = 40.0


class Discrete(NamedTuple):
    """One node in many rows."""

    expected: Floats
    """The likeliest level, or the mean count."""
    deviates: Floats
    """The normal deviates that are as surprising as the cells."""
    log_chances: Floats
    """Of the cells."""
    chances: Floats | None = None
    """Rows x levels."""


def regressed(node: int, variable: StoredVariable, cells: Floats, filled: Floats, columns: Indices) -> Regression:
    """Maximise the posterior by Newton's method, with steps that are halved until they gain."""
    family, classes = FAMILIES[variable.type], len(variable.levels) if variable.type == "categorical" else 1
    x, y = _predictors(filled[:, columns]).T.copy(), cells.copy()
    prior = np.append(_PRIOR_OF_INTERCEPTS, np.full(len(columns), _PRIOR)).repeat(classes)
    means, residuals, hessian = np.empty((classes, len(y))), np.empty((classes, len(y))), np.empty((len(prior),) * 2)
    best, move, least = np.zeros(len(prior)), np.zeros(len(prior)), np.inf
    if variable.type == "count":
        best[0] = np.log((np.nansum(y) + 0.5) / (np.isfinite(y).sum() + 0.5))
    for _ in range(_MOST_STEPS):
        trial = best + move
        loss = evaluate(family, y, trial.reshape(-1, classes).T @ x, means, residuals) + prior @ trial**2 / 2
        if not loss <= least:
            move /= 2
            continue
        best, least = trial, loss
        curvature(family, x, np.arange(len(x)), means, hessian)
        gradient = (x @ residuals.T).ravel() - prior * best
        move = np.linalg.solve(hessian + np.diag(prior), gradient)
        if gradient @ move < 1e-8:
            break
    return Regression(node=node, columns=columns.tolist(), coefficients=best.tolist())


def judged(regression: Regression, variable: StoredVariable, cells: Floats, neighbours: Floats) -> Discrete:
    """A level is as surprising as the chance of a less likely one, with half of its own (Lancaster's mid-p, 1961)."""
    coefficients = np.reshape(regression.coefficients, (len(regression.columns) + 1, -1))
    linear = _predictors(neighbours) @ coefficients
    if variable.type == "count":
        log_means, counts = np.minimum(linear[:, 0], _MOST_LOG_COUNT), np.maximum(cells, 0.0)
        means = np.exp(log_means)
        deviates = np.where(cells < 0, _FARTHEST * (cells - 1), _rooted(counts) - _centre(means))
        return Discrete(means, deviates, counts * log_means - means - gammaln(counts + 1))
    logs = log_softmax(np.hstack([0 * linear, linear]) if variable.type == "binary" else linear, axis=1)
    own = np.take_along_axis(logs, np.nan_to_num(cells).astype(np.int64)[:, None], axis=1)
    rarer = np.sum(np.exp(np.minimum(logs - own, 0.0)), axis=1, where=logs <= own) - 0.5
    own = np.where(np.isnan(cells), np.nan, own[:, 0])
    return Discrete(logs.argmax(axis=1).astype(np.float64), -ndtri_exp(own + np.log(rarer / 2)), own, np.exp(logs))


def count_at(means: Floats, deviates: Floats) -> Floats:
    """Return the whole counts that lie so many deviates from these means."""
    return np.abs(np.rint(np.maximum(_centre(means) + deviates, 0.0) ** 2 / 4 - 3 / 8))


def _rooted(counts: Floats) -> Floats:
    """Anscombe's (1948) transform gives a Poisson count a variance of about 1."""
    return 2 * np.sqrt(counts + 3 / 8)


def _centre(means: Floats) -> Floats:
    return 2 * np.sqrt(means + 1 / 8)


def _predictors(columns: Floats) -> Floats:
    return np.column_stack([np.ones(len(columns)), np.clip(np.nan_to_num(columns), -_FARTHEST, _FARTHEST)])
