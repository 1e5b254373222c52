"""A pinhole camera above a flat floor."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Camera:
    """A simulated camera over the floor's origin. It looks along y, with x to the right."""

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


def floor_rectangle(
    camera: Camera, centre: tuple[float, float], size_m: tuple[float, float]
) -> dict[str, list]:
    """Its corners as a `ground` section. `image` alone serves as a zone's polygon."""
    metres = centre + np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * size_m / 2
    image = camera.project(metres)[:, :2] / camera.size
    return {"image": image.round(4).tolist(), "metres": metres.tolist()}


def framing(
    height_m: float, tilt_deg: float, size_m: tuple[float, float], size: tuple[int, int]
) -> tuple[Camera, tuple[float, float]]:
    """A camera zoomed to a rectangle of floor and the people on it, and that rectangle's middle."""
    centre = (0, max(height_m - 1, 3.6) / math.tan(math.radians(tilt_deg)))
    corners = centre + np.array([[-1, -1], [1, 1], [1, -1]]) * size_m / 2
    for view_deg in range(25, 135, 2):
        camera = Camera(height_m, tilt_deg, view_deg, size)
        seen = np.array([camera.project(corners, z)[:, :2] / size for z in (0, 2)])
        if np.abs(seen - 0.5).max() < 0.46:
            break
    return camera, centre
