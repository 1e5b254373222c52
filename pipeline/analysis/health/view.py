"""What the health checks need of a picture. It is worked out on the inference threads."""

import itertools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.analysis.health.blocks import BLOCK_PX, COLUMNS, GRID, ROWS, Patterns
from pipeline.capture.pixels import Pixels

SMALL_SIZE = (2 * COLUMNS * BLOCK_PX, 2 * ROWS * BLOCK_PX)
GREY_PIXELS = 2.1e6


@dataclass(frozen=True)
class View:
    """A picture in grey, with measurements for each block of the grid."""

    size: tuple[int, int]
    grey: np.ndarray
    """The whole picture, halved until it has at most `GREY_PIXELS`."""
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


def take_view(pixels: Pixels) -> View:
    size = width, height = pixels.size
    halvings = max(0, math.ceil(math.log(width * height / GREY_PIXELS, 4)))
    grey = pixels.halved(0, halvings) if halvings else pixels.luma.copy()
    if height < 16 * ROWS or width < 16 * COLUMNS:
        enlarged = np.zeros((SMALL_SIZE[1] * 3 // 2, SMALL_SIZE[0]), np.uint8)
        enlarged[: SMALL_SIZE[1]] = cv2.resize(grey, SMALL_SIZE)
        pixels = Pixels(enlarged, SMALL_SIZE, pixels.colours)
    gain, black = (1.0, 0) if pixels.colours.is_full_range else (255 / 219, 16)
    # Halving is much quicker than averaging by an odd factor, and as good against noise.
    levels = (pixels.halved(0, times) for times in itertools.count())
    source = next(level for level in levels if level.shape[1] < 2 * SMALL_SIZE[0])
    small = cv2.resize(source, SMALL_SIZE)
    small = cv2.addWeighted(small, gain, small, 0, -gain * black)
    tiny = cv2.pyrDown(small).astype(np.float32)
    edge_image = cv2.magnitude(*(cv2.Sobel(tiny, -1, dx, 1 - dx, scale=1 / 8) for dx in (0, 1)))
    brightness = cv2.resize(tiny, GRID[::-1], interpolation=cv2.INTER_AREA)
    fine, coarse = (_steepest(pixels.halved(0, times), gain) for times in (1, 3))
    boldest = np.argsort(coarse, None)[-coarse.size // 4 :]
    # One grey level is only rounding, which would make a faint picture look sharp.
    focus = float(np.median((fine.flat[boldest] - 1) / coarse.flat[boldest]))
    shades, edges = Patterns.of(tiny), Patterns.of(edge_image)
    light = float(brightness.mean())
    return View(size, grey, small, shades, edge_image, edges, brightness, light, fine, focus)


def _steepest(image: np.ndarray, gain: float) -> np.ndarray:
    """Returns each block's greatest difference between neighbouring pixels, and at least 1."""
    pixel = image[1:, 1:]
    steps = cv2.max(cv2.absdiff(pixel, image[1:, :-1]), cv2.absdiff(pixel, image[:-1, 1:]))
    height, width = steps.shape
    rows = steps[: height // ROWS * ROWS].reshape(ROWS, -1, width).max(1)
    blocks = np.maximum.reduceat(rows, np.arange(COLUMNS) * width // COLUMNS, 1)
    return np.maximum(gain * blocks, 1).astype(np.float32)
