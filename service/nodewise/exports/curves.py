"""The line of each edge between placed nodes, as SVG path data."""

from dataclasses import dataclass

import numpy as np

from nodewise.arrays import Floats

LOOP_HEIGHT = 26.0

_BENDS = np.array([0, 0.15, -0.15, 0.3, -0.3, 0.45, -0.45])
_ARROW_BENDS = np.array([0.12, 0.25, 0.4])
"""All to one side, so that the arrows of a pair that predict each other lie apart."""
_LEEWAY = 22.0
"""How far beyond the outermost centres a curve still lies inside the picture."""
_ALONG = np.linspace(0.05, 0.95, 25)[:, None]
_FINELY = np.linspace(0, 1, 200)[:, None]


@dataclass(frozen=True)
class EdgeLine:
    line: str
    head: str = ""
    """The outline of an arrow's head."""


@dataclass(frozen=True)
class Boxes:
    """The nodes of a picture. Both arrays are p x 2."""

    centres: Floats
    sizes: Floats

    def line(self, source: int, target: int) -> EdgeLine:
        start, bend, end = self._controls(source, target, _BENDS)
        return EdgeLine(f"M{_xy(start)}Q{_xy(bend)} {_xy(end)}")

    def arrow(self, source: int, target: int, width: float, lag: int) -> EdgeLine:
        """It stops at the border of its target. A longer lag swings out further."""
        if source == target:
            return self._loop(source, width, lag)
        start, bend, end = self._controls(source, target, _ARROW_BENDS + 0.16 * (lag - 1))
        points = _bezier(start, bend, end, _FINELY)
        outside = np.flatnonzero((np.abs(points - end) > self.sizes[target] / 2 + 1).any(axis=1))
        tip = outside[-1] if len(outside) else len(points) - 1
        base = np.abs(np.hypot(*(points[: tip + 1] - points[tip]).T) - _head_length(width)).argmin()
        control = start + _FINELY[base] * (bend - start)
        return EdgeLine(f"M{_xy(start)}Q{_xy(control)} {_xy(points[base])}", _head(points[base], points[tip]))

    def _loop(self, node: int, width: float, lag: int) -> EdgeLine:
        """It lies above or below its node, on the side away from the others."""
        outward = np.array([1, 1 if self.centres[node, 1] > self.centres[:, 1].mean() else -1])
        reach, height = 9.0 + 7 * (lag - 1), 1.25 * LOOP_HEIGHT
        head = (reach + 0.25 * _head_length(width), 0.97 * _head_length(width))
        steps = np.array([(-reach, 0), (-reach - 14, height), (reach + 7, height), head, (reach, 0)])
        start, first, second, base, tip = self.centres[node] + outward * (steps + self.sizes[node] * (0, 0.5))
        return EdgeLine(f"M{_xy(start)}C{_xy(first)} {_xy(second)} {_xy(base)}", _head(base, tip))

    def _controls(self, source: int, target: int, bends: Floats) -> tuple[Floats, Floats, Floats]:
        """A quadratic curve, bent if it would run behind another node and so seem to end there."""
        start, end = self.centres[source], self.centres[target]
        choices = (start + end) / 2 + bends[:, None] * (end - start)[::-1] * (1, -1)
        curves = _bezier(start, choices[:, None], end, _ALONG)
        (xs, ys), (half_widths, half_heights) = self.centres.T, self.sizes.T / 2 + 2
        behind = (np.abs(curves[..., :1] - xs) < half_widths) & (np.abs(curves[..., 1:] - ys) < half_heights)
        behind[..., [source, target]] = False
        beyond = (curves < self.centres.min(axis=0) - _LEEWAY) | (curves > self.centres.max(axis=0) + _LEEWAY)
        cost = behind.any(axis=1).sum(axis=1) + np.abs(bends) * np.hypot(*(end - start)) / 60
        cost += 10 * beyond.any(axis=(1, 2))
        return start, choices[cost.argmin()], end


def _bezier(start: Floats, bend: Floats, end: Floats, along: Floats) -> Floats:
    return (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * end


def _head_length(width: float) -> float:
    return 6.5 + 1.1 * width


def _head(base: Floats, tip: Floats) -> str:
    side = 0.48 * (tip - base)[::-1] * (1, -1)
    return f"M{_xy(tip)}L{_xy(base + side)} {_xy(base - side)}z"


def _xy(point: Floats) -> str:
    return f"{point[0]:.1f} {point[1]:.1f}"
