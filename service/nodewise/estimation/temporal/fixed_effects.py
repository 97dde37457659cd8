"""Subject fixed effects and trends, and the terms that all subjects share.

They are taken out of the responses and of the lagged predictors alike, which is the same as having them in every
regression (Frisch and Waugh 1933).
"""

from dataclasses import dataclass, replace

import numpy as np

from nodewise.arrays import Floats, Indices
from nodewise.estimation.data.rows import Adjustment, Rows

_ROUNDS_WITH_GAPS = 3
"""Each round leaves about the share of gaps of the last one's error."""
_NOTHING_LEFT = 1e-9


@dataclass(frozen=True)
class FixedEffects(Adjustment):
    """An orthonormal basis for rows that are sorted by subject."""

    starts: Indices
    """Each subject's first row."""
    own: Floats
    """n x terms. Within each subject they are orthonormal, or zero where the subject has too few rows."""
    shared: Floats
    """n x terms, orthonormal and at right angles to every subject's own."""
    roots: Floats | float = 1.0
    """The roots of the rows' weights, as a column. The bases are those of the rows multiplied by them."""

    @classmethod
    def of(cls, subjects: Indices) -> "FixedEffects":
        none = np.empty((len(subjects), 0))
        return cls(np.flatnonzero(np.diff(subjects, prepend=-2)), none, none).with_own(np.ones((len(subjects), 1)))

    @property
    def sizes(self) -> Indices:
        return np.diff(self.starts, append=len(self.own))

    @property
    def rank(self) -> int:
        return round(np.square(self.own).sum()) + self.shared.shape[1]

    def weighted(self, weights: Floats) -> "FixedEffects":
        """Return the same terms, fitted by weighted least squares."""
        roots, none = np.sqrt(weights / weights.mean())[:, None], self.own[:, :0]
        return FixedEffects(self.starts, none, none, roots).with_own(self.own * roots).with_shared(self.shared * roots)

    def with_own(self, terms: Floats) -> "FixedEffects":
        """Give each subject a coefficient on each of these columns (Gram-Schmidt)."""
        effects = replace(self, shared=self.shared[:, :0])
        for term in terms.T[:, :, None]:
            left = term - effects._fitted(term)
            squares = self._sums(left**2)
            left *= (squares > _NOTHING_LEFT * self._sums(term**2)) / np.sqrt(squares + 1e-300)
            effects = replace(effects, own=np.hstack([effects.own, left]))
        return effects.with_shared(self.shared)

    def with_shared(self, terms: Floats) -> "FixedEffects":
        """Give all subjects one coefficient on each of these columns."""
        if not terms.shape[1]:
            return self
        terms = terms / (np.linalg.norm(terms, axis=0) + 1e-300)
        left = terms - self._fitted(terms)
        variances, directions = np.linalg.eigh(left.T @ left)
        kept = variances > _NOTHING_LEFT
        return replace(self, shared=np.hstack([self.shared, left @ (directions[:, kept] / np.sqrt(variances[kept]))]))

    def residuals(self, values: Floats, rows: Rows | None = None) -> tuple[Floats, float]:
        """Gaps are filled with the fit so far, starting from the subject's mean (Healy and Westmacott 1956)."""
        absent = np.isnan(values)
        if not absent.any():
            return values - self._weighted_fit(values), self.rank - 1
        filled = np.where(absent, 0.0, values)
        fitted = self._sums(filled * self.roots**2) / (self._sums(~absent * self.roots**2) + 1e-300)
        for _ in range(_ROUNDS_WITH_GAPS if self.rank > len(self.starts) else 0):
            np.copyto(filled, fitted, where=absent)
            fitted = self._weighted_fit(filled)
        return values - fitted, self.rank - 1

    def _weighted_fit(self, values: Floats) -> Floats:
        return self._fitted(values * self.roots) / self.roots if np.ndim(self.roots) else self._fitted(values)

    def _fitted(self, values: Floats) -> Floats:
        fitted = self.shared @ (self.shared.T @ values)
        if len(self.starts) == 1:
            return fitted + self.own @ (self.own.T @ values)
        for term in self.own.T[:, :, None]:
            fitted += term * self._sums(term * values)
        return fitted

    def _sums(self, values: Floats) -> Floats:
        """Return, in each row, the sum over its subject's rows."""
        return np.add.reduceat(values, self.starts).repeat(self.sizes, axis=0)
