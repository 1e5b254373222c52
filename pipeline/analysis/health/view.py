"""What the health checks need of a picture. It is worked out on the inference threads."""

from dataclasses import dataclass

import cv2
import numpy as np

from ehnet.images import Picture
from pipeline.analysis.health.blocks import BLOCK_PX, COLUMNS, GRID, ROWS, Patterns

SMALL_SIZE = (2 * COLUMNS * BLOCK_PX, 2 * ROWS * BLOCK_PX)


@dataclass(frozen=True)
class View:
    """A picture in grey, with measurements for each block of the grid."""

    grey: np.ndarray
    small: np.ndarray
    """Grey, at `SMALL_SIZE`."""
    shades: Patterns
    """Of the grey levels, at half of `SMALL_SIZE`."""
    edge_image: np.ndarray
    """Edge strength in grey levels a pixel, at that size. Infrared changes it least."""
    edges: Patterns
    brightness: np.ndarray
    """Each block's mean grey level."""
    light: float
    """The picture's mean grey level."""
    steepest: np.ndarray
    """Each block's greatest change of grey level over 2 px of the full picture."""
    focus: float
    """How much of the contrast of the boldest edges lies within 2 px: near 1 if they are sharp."""

    @property
    def size(self) -> tuple[int, int]:
        return self.grey.shape[1], self.grey.shape[0]


def take_view(picture: Picture) -> View:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    is_large_enough = grey.shape[0] >= 16 * ROWS and grey.shape[1] >= 16 * COLUMNS
    # Halving is much quicker than averaging by an odd factor, and as good against noise.
    levels = [grey if is_large_enough else cv2.resize(grey, SMALL_SIZE)]
    while len(levels) < 4 or levels[-1].shape[1] >= 2 * SMALL_SIZE[0]:
        height, width = levels[-1].shape
        levels.append(cv2.resize(levels[-1], (width // 2, max(1, height // 2))))
    source = next(level for level in levels if level.shape[1] < 2 * SMALL_SIZE[0])
    small = cv2.resize(source, SMALL_SIZE)
    tiny = cv2.pyrDown(small).astype(np.float32)
    edge_image = cv2.magnitude(*(cv2.Sobel(tiny, -1, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)))
    brightness = cv2.resize(tiny, GRID[::-1], interpolation=cv2.INTER_AREA)
    fine, coarse = _steepest(levels[1]), _steepest(levels[3])
    boldest = np.argsort(coarse, None)[-coarse.size // 4 :]
    # One grey level is only rounding, which would make a faint picture look sharp.
    focus = float(np.median((fine.flat[boldest] - 1) / coarse.flat[boldest]))
    shades, edges = Patterns.of(tiny), Patterns.of(edge_image)
    return View(
        grey, small, shades, edge_image, edges, brightness, float(brightness.mean()), fine, focus
    )


def _steepest(image: np.ndarray) -> np.ndarray:
    """Returns each block's greatest difference between neighbouring pixels, and at least 1."""
    pixel = image[1:, 1:]
    steps = cv2.max(cv2.absdiff(pixel, image[1:, :-1]), cv2.absdiff(pixel, image[:-1, 1:]))
    height, width = steps.shape
    rows = steps[: height // ROWS * ROWS].reshape(ROWS, -1, width).max(1)
    blocks = np.maximum.reduceat(rows, np.arange(COLUMNS) * width // COLUMNS, 1)
    return np.maximum(blocks, 1).astype(np.float32)
