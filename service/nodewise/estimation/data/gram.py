"""The correlation matrix G, through which alone every regression sees the data.

G is held twice. A *screen* of small integers is scanned to find the few predictors that matter to a
node; it takes an eighth or a quarter of the memory and time of float64. Whatever enters an answer is
then taken exactly, from G in float64 where that is small and from the data's columns where it is not.
Where few nodes are regressed, the screen gets only the rows that they turn out to need.
"""

import mmap
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodewise.arrays import Floats, Indices, Mask, Singles
from nodewise.estimation.data.moments import SECONDS_PER_PRODUCT
from nodewise.runtime.compiled import kernel, step
from nodewise.runtime.pool import Pool

Screen = NDArray[np.signedinteger]

SINGLE_ROUNDING = 2.0**-24

_MOST_FINE_NODES = 23_000  # a 16-bit screen of 1 GB
_MOST_EXACT_NODES = 2_500  # a float64 matrix of 50 MB
_ROWS_AT_ONCE = 256
_NONE, _NO_SINGLES, _NOT_FINE, _NOT_COARSE = (
    np.empty((0, 0), kind) for kind in (np.float64, np.float32, np.int16, np.int8)
)
_NONE_PENDING = np.empty(0, bool)


class Gram(NamedTuple):
    fine: NDArray[np.int16]
    """The screen, p x p with a zero diagonal; empty when `coarse` holds it."""
    coarse: NDArray[np.int8]
    step: float
    """The correlation that one unit of the screen stands for."""
    error: float
    """A bound on the screen's error in any one entry."""
    exact: Floats
    """G, or empty."""
    columns: Floats
    """p x n, with G = columns @ columns.T; empty when only `exact` is known."""
    strongest: Floats
    """Each node's largest |correlation|, to within `error`; 1 while its row is pending."""
    rank: int
    """A bound on the rank of G."""
    pending: Mask = _NONE_PENDING
    """The rows of the screen that are still to be filled, or empty. One thread at a time may search such a screen."""
    singles: Singles = _NO_SINGLES
    """`columns` in float32, from which they are filled."""

    @property
    def size(self) -> int:
        return len(self.strongest)

    @property
    def screen(self) -> Screen:
        return self.fine if len(self.fine) else self.coarse

    def between(self, rows: Indices, columns: Indices) -> Floats:
        """A block of G in float64."""
        return self.exact[np.ix_(rows, columns)] if len(self.exact) else self.columns[rows] @ self.columns[columns].T

    def rows(self, nodes: Indices) -> Floats:
        """Return whole rows of G in float64."""
        return self.exact[nodes] if len(self.exact) else self.columns[nodes] @ self.columns.T

    def fill(self, wanted: Mask, pool: Pool) -> None:
        """Fill those of these rows of the screen that are pending. Together they cost far less than one by one."""
        nodes = np.flatnonzero(wanted & self.pending) if len(self.pending) else np.empty(0, np.int64)
        parts = [nodes[start : start + _ROWS_AT_ONCE] for start in range(0, len(nodes), _ROWS_AT_ONCE)]
        seconds = len(nodes) * self.singles.size * SECONDS_PER_PRODUCT / 2
        list(
            pool.local().map(
                lambda _, part: _store(self, part, self.singles[part] @ self.singles.T), None, parts, seconds
            )
        )

    def among(self, nodes: Indices, pool: Pool) -> Floats:
        """A new array of G between these nodes, which are in order."""
        if not len(self.exact):
            return products(self.columns if len(nodes) == self.size else self.columns[nodes], pool)
        return self.exact.copy() if len(nodes) == self.size else self.between(nodes, nodes)

    def worth_forming(self, typical_support: float) -> bool:
        """Whether all of G in float64 costs less than the dot products that such supports need."""
        return not len(self.exact) and self.size <= min(_MOST_EXACT_NODES, 4 * typical_support**2)

    def formed(self, pool: Pool) -> "Gram":
        return self._replace(exact=products(self.columns, pool))


def prefers_matrix(n: int, p: int) -> bool:
    """Whether to form G in float64: it is then no larger than the data, or tiny."""
    return p <= 100 or n >= 2 * p or (n > p and p <= _MOST_EXACT_NODES) or barely_tall(n, p)


def barely_tall(n: int, p: int) -> bool:
    """Whether chance alone brings G too near to singular for float32: its least eigenvalue is (1 - sqrt(p / n))^2."""
    return p < n < 1.05 * p


def from_matrix(correlation: Floats, rank: int) -> Gram:
    screen = _empty_screen(len(correlation))
    for start in range(0, len(correlation), 512):
        rows = correlation[start : start + 512].astype(np.float32)
        _quantise(rows, screen[start : start + 512], 0, np.float32(_units(screen)))
    return _finished(screen, 4 * SINGLE_ROUNDING, correlation, _NONE, rank)


def from_columns(columns: Floats, singles: Singles, pool: Pool) -> tuple[Gram, Singles | None]:
    """One triangle of G, in float32 tiles: half the time of X'X.

    The triangle itself is returned only where it is smaller than the data, for the search for collinear columns.
    """
    p, n = columns.shape
    screen = _empty_screen(p)
    units = np.float32(_units(screen))
    upper = np.zeros((p, p), np.float32) if n > p else None

    def store(tile: Singles, rows: slice, others: slice) -> None:
        _quantise(tile, screen[rows], others.start, units)
        if upper is not None:
            upper[rows, others] = tile

    _fill_symmetric(screen, singles, store, pool)
    return _finished(screen, (n + 6) * SINGLE_ROUNDING, _NONE, columns, n - 1), upper


def on_demand(columns: Floats, singles: Singles) -> Gram:
    """Return G with every row of the screen pending. The system gives memory only to the rows that get filled."""
    p, n = columns.shape
    # numpy would ask for huge pages, of which each scattered row would claim a whole one.
    screen = np.frombuffer(mmap.mmap(-1, screen_bytes(p)), _screen_type(p)).reshape(p, p)
    gram = _finished(screen, (n + 6) * SINGLE_ROUNDING, _NONE, columns, n - 1, np.ones(p))
    return gram._replace(pending=np.ones(p, bool), singles=singles)


def unscreened(exact: Floats = _NONE, columns: Floats = _NONE) -> Gram:
    """Second moments that are only looked up and never searched, such as those of held-out rows."""
    p = max(len(exact), len(columns))
    return Gram(_NOT_FINE, _NOT_COARSE, 0.0, 0.0, exact, columns, np.ones(p), p)


def products(columns: Floats, pool: Pool) -> Floats:
    matrix = np.empty((len(columns), len(columns)))
    _fill_symmetric(matrix, columns, lambda tile, rows, others: np.copyto(matrix[rows, others], tile), pool)
    return matrix


def _fill_symmetric(
    matrix: NDArray[Any], columns: NDArray[Any], store: Callable[[NDArray[Any], slice, slice], None], pool: Pool
) -> None:
    """Multiply the tiles of the upper triangle; `store` puts each into its rows and columns of `matrix`."""
    p, n = columns.shape
    side = -(-p // max(min(p // 128, 4), -(-p // 768), 1)) or 1
    tiles = [(top, left) for top in range(0, p, side) for left in range(top, p, side)]

    def fill(_: None, corner: tuple[int, int]) -> None:
        rows, others = (slice(start, start + side) for start in corner)
        store(columns[rows] @ columns[others].T, rows, others)
        if rows != others:
            matrix[others, rows] = matrix[rows, others].T

    list(pool.local().map(fill, None, tiles, p * p * (n * columns.itemsize / 16 + 20) * SECONDS_PER_PRODUCT))


def screen_bytes(p: int) -> int:
    return p * p * (2 if p <= _MOST_FINE_NODES else 1)


def _empty_screen(p: int) -> Screen:
    return np.empty((p, p), _screen_type(p))


def _screen_type(p: int) -> type[np.signedinteger]:
    return np.int16 if p <= _MOST_FINE_NODES else np.int8


def _units(screen: Screen) -> int:
    """What stands for a correlation of 1."""
    return 32_767 if screen.itemsize == 2 else 127


def _finished(
    screen: Screen, rounding: float, exact: Floats, columns: Floats, rank: int, strongest: Floats | None = None
) -> Gram:
    p, unit = len(screen), 1.0 / _units(screen)
    screens: Any = (screen, _NOT_COARSE) if screen.itemsize == 2 else (_NOT_FINE, screen)
    strongest = _largest_off_diagonal(screen) * unit if strongest is None else strongest
    return Gram(screens[0], screens[1], unit, unit / 2 + rounding, exact, columns, strongest, min(rank, p))


@step
def fill_row(gram: Gram, node: int, room: Singles) -> None:
    """Fill a pending row of the screen. `room` has one place for each node."""
    own = gram.singles[node]
    for k in range(len(room)):
        other, total = gram.singles[k], np.float32(0)
        for i in range(len(own)):
            total += own[i] * other[i]
        room[k] = total
    _store_row(gram, node, room)


@kernel
def _store(gram: Gram, nodes: Indices, rows: Singles) -> None:
    for i in range(len(nodes)):
        _store_row(gram, nodes[i], rows[i])


@step
def _store_row(gram: Gram, node: int, row: Singles) -> None:
    units, most = np.float32(1 / gram.step), 0
    row[node] = 0
    for k in range(len(row)):
        level = np.int32(np.rint(min(max(row[k] * units, -units), units)))
        most = max(most, abs(int(level)))
        if len(gram.fine):
            gram.fine[node, k] = level
        else:
            gram.coarse[node, k] = level
    gram.strongest[node], gram.pending[node] = most * gram.step, False


@kernel
def _quantise(tile: Singles, rows: Screen, left: int, units: np.float32) -> None:
    for i in range(len(tile)):
        source, target = tile[i], rows[i, left:]
        for j in range(len(source)):
            target[j] = np.int32(np.rint(min(max(source[j] * units, -units), units)))


@kernel
def _largest_off_diagonal(screen: Screen) -> Floats:
    """In each row. Sets the diagonal to 0."""
    largest = np.empty(len(screen))
    for i in range(len(screen)):
        row, most = screen[i], np.int16(0)
        row[i] = 0
        for j in range(len(row)):
            most = max(most, np.int16(abs(row[j])))
        largest[i] = most
    return largest
