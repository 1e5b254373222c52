"""One labelled picture, and what a label file says about one."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ehnet.anchors import Floats


@dataclass(frozen=True, eq=False)
class Example:
    """A picture's file and its labelled heads, in pixels of the upright picture."""

    image: Path
    heads: Floats
    """(N, 3): x, y and the head's height, which is NaN where the label does not give it."""
    unsure: Floats = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    """(M, 4): left, top, right and bottom of boxes that may hold a head with no label."""

    @property
    def points(self) -> Floats:
        return self.heads[:, :2]

    def is_sure(self, points: np.ndarray) -> np.ndarray:
        """For each point, whether it lies outside all the unsure boxes."""
        within = (points[:, None] >= self.unsure[:, :2]) & (points[:, None] <= self.unsure[:, 2:])
        return ~np.any(np.all(within, 2), 1)


class Shape(NamedTuple):
    """A point or a box in a label file, given by its middle. A point has no width."""

    kind: str
    """The name of its class, or empty if the format has none."""
    x: float
    y: float
    width: float = math.nan
    height: float = math.nan

    @classmethod
    def around(cls, kind: str, corners: list[tuple[float, float]]) -> "Shape":
        xs, ys = ([float(value) for value in axis] for axis in zip(*corners, strict=True))
        left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
        return cls(kind, (left + right) / 2, (top + bottom) / 2, right - left, bottom - top)


@dataclass(frozen=True, eq=False)
class Label:
    """What one label file says about one picture."""

    file: Path
    image_name: str
    """As the label file gives it: perhaps with folders, perhaps without a suffix."""
    shapes: list[Shape]
    size: tuple[int, int] | None = None
    """The picture's width and height, if the file states them."""
