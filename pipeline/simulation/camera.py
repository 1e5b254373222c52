"""A pinhole camera above a flat floor."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Camera:
    """It hangs over the floor's origin and looks along y. x runs to the right and z up."""

    height_m: float = 9
    tilt_deg: float = 38
    """Below the horizontal: 90 looks straight down."""
    view_deg: float = 62
    """The horizontal angle of view."""
    size: tuple[int, int] = (1280, 720)

    @property
    def focal_px(self) -> float:
        return self.size[0] / 2 / math.tan(math.radians(self.view_deg) / 2)

    def project(self, floor: np.ndarray, z: np.ndarray | float = 0) -> np.ndarray:
        """Places (..., 2) at heights `z` to (..., 3): pixel x, pixel y and pixels a metre there."""
        cos, sin = self._tilt()
        drop = self.height_m - z
        zoom = self.focal_px / np.maximum(floor[..., 1] * cos + drop * sin, 0.01)
        x = self.size[0] / 2 + floor[..., 0] * zoom
        y = self.size[1] / 2 + (drop * cos - floor[..., 1] * sin) * zoom
        return np.stack([x, y, zoom], -1)

    def floor_at(self, pixels: np.ndarray) -> np.ndarray:
        """The places seen at pixels (..., 2). Above the horizon they are merely very far away."""
        cos, sin = self._tilt()
        right, down = np.moveaxis((pixels - np.array(self.size) / 2) / self.focal_px, -1, 0)
        reach = self.height_m / np.maximum(sin + down * cos, 0.02)
        return np.stack([right * reach, (cos - down * sin) * reach], -1)

    def _tilt(self) -> tuple[float, float]:
        return math.cos(math.radians(self.tilt_deg)), math.sin(math.radians(self.tilt_deg))
