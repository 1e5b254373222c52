"""A picture boiled down for the health checks."""

from dataclasses import dataclass

import cv2
import numpy as np

from ehnet.images import Picture

COLUMNS, ROWS, BLOCK = 16, 12, 10


@dataclass(frozen=True)
class View:
    grey: np.ndarray
    small: np.ndarray
    """Grey, at twice the size that blocks are cut from."""
    brightness: np.ndarray
    """(ROWS * COLUMNS,): each block's brightest grey level."""
    edges: np.ndarray
    """(ROWS * COLUMNS, BLOCK²): edge strength in grey levels a pixel, less each block's mean."""
    detail: np.ndarray
    """(ROWS * COLUMNS,): the spread of each block's edge strength."""


def take_view(picture: Picture) -> View:
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    size = (2 * COLUMNS * BLOCK, 2 * ROWS * BLOCK)
    # Halving is much quicker than averaging by an odd factor, and as good against noise.
    halved = grey
    while halved.shape[1] >= 2 * size[0]:
        halved = cv2.resize(halved, (halved.shape[1] // 2, max(1, halved.shape[0] // 2)))
    small = cv2.resize(halved, size)
    tiny = cv2.pyrDown(small).astype(np.float32)
    slopes = (cv2.Sobel(tiny, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) for dx in (0, 1))
    edges = _blocks(cv2.magnitude(*slopes))
    edges -= edges.mean(1, keepdims=True)
    detail = np.sqrt(np.einsum("ij,ij->i", edges, edges)) / BLOCK
    return View(grey, small, _blocks(tiny).max(1), edges, detail)


def occupied_blocks(heads: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(ROWS * COLUMNS,): blocks that may hold a head, or the body under it."""
    grid = np.zeros((ROWS, COLUMNS), np.uint8)
    columns, rows = (heads * (COLUMNS / size[0], ROWS / size[1])).astype(int).T
    grid[rows, columns] = 1
    return cv2.dilate(grid, np.ones((3, 3), np.uint8), anchor=(1, 2)).ravel() == 1


def _blocks(image: np.ndarray) -> np.ndarray:
    return image.reshape(ROWS, BLOCK, COLUMNS, BLOCK).swapaxes(1, 2).reshape(ROWS * COLUMNS, -1)
