"""Where to draw nodes: each component by stress majorisation, then all of them packed in rows."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, shortest_path

from nodewise.arrays import Floats, Indices

_EDGE_LENGTH = 34.0
"""Of a strong edge, in pixels, beyond the width of a typical label."""
_GAP = 18.0
_ASPECT = 1.4
_ROUNDS = 150
_ROOM = (9.0, 5.0)
"""The most area that a component takes, over that of its labels, with up to 25 nodes and with 45 or more."""
_BENDS = np.array([0, 0.15, -0.15, 0.3, -0.3, 0.45, -0.45])


def positions(sizes: Floats, ends: Indices, weights: Floats, least_width: float) -> Floats:
    """The centres of boxes with these `sizes` (p x 2), none overlapping, with the top left corner at 0."""
    p = len(sizes)
    lengths = (_EDGE_LENGTH + sizes[:, 0].mean()) * _relative_lengths(ends, np.abs(weights) + 1e-9, p)
    graph = csr_array((lengths, tuple(ends.T.astype(np.int32))), shape=(p, p))
    count, labels = connected_components(graph, directed=False)
    distances = shortest_path(graph, directed=False)
    components = sorted((np.flatnonzero(labels == label) for label in range(count)), key=len, reverse=True)
    centres, extents = np.zeros((p, 2)), []
    for nodes in components:
        half = sizes[nodes] / 2
        if len(nodes) > 1:
            points, boxes = _least_stress(distances[np.ix_(nodes, nodes)]), sizes[nodes] + _GAP
            centres[nodes] = _separated(_compact(points, boxes), boxes)
        centres[nodes] -= (centres[nodes] - half).min(axis=0)
        extents.append((centres[nodes] + half).max(axis=0))
    for nodes, corner in zip(components, _packed(np.array(extents) + 2 * _GAP, least_width), strict=True):
        centres[nodes] += corner
    return centres


def control_points(centres: Floats, sizes: Floats, ends: Indices) -> Floats:
    """Each edge as a quadratic curve, bent if it would run behind another node and so seem to end there."""
    along = np.linspace(0.05, 0.95, 25)[:, None]
    (xs, ys), (half_widths, half_heights) = centres.T, sizes.T / 2 + 2
    controls = np.empty((len(ends), 2))
    for edge, pair in enumerate(ends):
        start, end = centres[pair]
        choices = (start + end) / 2 + _BENDS[:, None] * (end - start)[::-1] * (1, -1)
        curves = (1 - along) ** 2 * start + 2 * along * (1 - along) * choices[:, None] + along**2 * end
        behind = (np.abs(curves[..., :1] - xs) < half_widths) & (np.abs(curves[..., 1:] - ys) < half_heights)
        behind[..., pair] = False
        cost = behind.any(axis=1).sum(axis=1) + np.abs(_BENDS) * np.hypot(*(end - start)) / 100
        controls[edge] = choices[cost.argmin()]
    return controls


def _relative_lengths(ends: Indices, strengths: Floats, p: int) -> Floats:
    """Weak edges are longer, and the more so in a dense graph, whose groups they would pull together."""
    if not len(ends):
        return strengths
    best = np.zeros(p)
    np.maximum.at(best, ends, strengths[:, None])
    contrast = np.clip(len(ends) / np.count_nonzero(best) / 4, 0.35, 1.2)
    return np.clip((np.median(best[best > 0]) / strengths) ** contrast, 0.9, 5 * contrast) * (0.8 + contrast / 2)


def _least_stress(distances: Floats) -> Floats:
    """Minimise the sum of (|x_i - x_j| / d_ij - 1)^2 from classical scaling, and lay the long axis flat."""
    p = len(distances)
    centring = np.eye(p) - 1 / p
    values, vectors = np.linalg.eigh(-0.5 * centring @ distances**2 @ centring)
    # Leaves of one hub start at the same point, where nothing would part them.
    points = vectors[:, -2:] * np.sqrt(np.abs(values[-2:])) + np.random.default_rng(0).normal(size=(p, 2))
    inverse = np.divide(1, distances, out=np.zeros((p, p)), where=distances > 0)
    solve = np.linalg.pinv(np.diag((inverse**2).sum(axis=1)) - inverse**2, rtol=1e-10, hermitian=True)
    for _ in range(_ROUNDS):
        squares = (points**2).sum(axis=1)
        pulls = inverse / np.sqrt(np.maximum(squares[:, None] + squares - 2 * points @ points.T, 1e-6))
        points = solve @ (pulls.sum(axis=1)[:, None] * points - pulls @ points)
    return points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]


def _compact(points: Floats, sizes: Floats) -> Floats:
    """Keep labels large beside the drawing. Wide labels need less room above and below than at their sides."""
    width, height = sizes.mean(axis=0)
    points = points * (1, np.clip(1.5 * height / width, 0.7, 1))
    room = np.interp(len(points), (25, 45), _ROOM) * sizes.prod(axis=1).sum()
    return points * np.sqrt(min(1, room / (np.ptp(points, axis=0) + 1).prod()))


def _separated(points: Floats, sizes: Floats) -> Floats:
    """Push overlapping boxes apart the shorter way, and let a crowded drawing grow."""
    first, second = np.triu_indices(len(points), 1)
    needed = (sizes[first] + sizes[second]) / 2
    for attempt in range(4 * _ROUNDS):
        apart = points.take(first, axis=0) - points.take(second, axis=0)
        overlaps = needed - np.abs(apart)
        pairs = np.flatnonzero((overlaps[:, 0] > 1) & (overlaps[:, 1] > 1))
        if not len(pairs):
            break
        axes = overlaps[pairs].argmin(axis=1)
        pushes = np.copysign(overlaps[pairs, axes] / 2, apart[pairs, axes])
        np.add.at(points, (first[pairs], axes), pushes)
        np.add.at(points, (second[pairs], axes), -pushes)
        if attempt % 4 == 3:
            points *= 1.02
    return points


def _packed(extents: Floats, least_width: float) -> Floats:
    """The corner of each box, in centred rows."""
    width = max(least_width, extents[:, 0].max(), np.sqrt(_ASPECT * extents.prod(axis=1).sum()))
    rows: list[list[int]] = [[]]
    for box, extent in enumerate(extents):
        if extents[rows[-1], 0].sum() + extent[0] > width:
            rows.append([])
        rows[-1].append(box)
    corners, top = np.zeros_like(extents), 0.0
    for row in rows:
        widths, heights = extents[row].T
        corners[row, 0] = np.cumsum(widths) - widths - widths.sum() / 2
        corners[row, 1] = top + (heights.max() - heights) / 2
        top += heights.max()
    return corners - corners.min(axis=0)
