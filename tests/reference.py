"""Independent calculations, in plain numpy and scikit-learn, that results are checked against."""

import numpy as np
from sklearn.linear_model import Lasso


def standardised(X, scale=True):
    Z = X - X[0]
    Z = Z - Z.mean(axis=0)
    if scale:
        Z = Z / np.where(np.ptp(Z, axis=0) > 0, np.ptp(Z, axis=0), 1)
        Z = Z / np.where(Z.std(axis=0) > 0, Z.std(axis=0), 1)
    return Z


def sklearn_coefficients(X, penalties, scale=True):
    Z, p = standardised(X, scale), X.shape[1]
    B = np.zeros((p, p))
    for j, penalty in enumerate(np.broadcast_to(penalties, p)):
        others = np.arange(p) != j
        B[j, others] = Lasso(penalty, fit_intercept=False, tol=1e-13, max_iter=10**6).fit(Z[:, others], Z[:, j]).coef_
    return B


def kkt_violation(X, B, penalties, scale=True, among=None):
    Z = standardised(X, scale)
    gradients = (Z - Z @ B.T).T @ Z / len(Z)
    penalties = np.broadcast_to(penalties, len(B))[:, None]
    violations = np.where(B != 0, np.abs(gradients - penalties * np.sign(B)), np.abs(gradients) - penalties)
    np.fill_diagonal(violations, 0)
    return (violations if among is None else violations[np.ix_(among, among)]).max()


def chain(n, p, seed=0, link=0.5):
    X = np.random.default_rng(seed).standard_normal((n, p))
    for j in range(1, p):
        X[:, j] += link * X[:, j - 1]
    return X


def factors(n, p, seed=0, noise=0.2):
    random = np.random.default_rng(seed)
    return random.standard_normal((n, 3)) @ random.standard_normal((3, p)) + noise * random.standard_normal((n, p))


def f1(found, true):
    return 2 * len(found & true) / (len(found) + len(true))


def pairs(edges):
    return {frozenset((edge["source"], edge["target"])) for edge in edges}
