"""Finds the parts of a picture that differ from when they were counted."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from pipeline.capture.pixels import Pixels
from pipeline.inference.grid import Grid

SAMPLES = 4
"""Along a cell's side. Each is the mean of 16 pixels or more, which evens out a sensor's noise."""
CONTRAST_SHARE, NOISE_FACTOR, CHANGE_LEVELS = 0.25, 6, (4, 10)
"""A change is over this share of the picture's contrast and this multiple of its mean noise, but
that level stays within these limits in grey levels."""


class Changes(NamedTuple):
    """The cells that differ from the last picture counted whole, and from their own last count."""

    since_whole: np.ndarray
    since_counted: np.ndarray


class ChangeDetector:
    """Compares a picture with those that were counted, so that a slow change adds up."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._whole = self._counted = self._newest = np.zeros((0, 0), np.uint8)

    def compare(self, pixels: Pixels, head_px: np.ndarray) -> Changes:
        """`head_px` is the size of a head in each row."""
        grid, quarter_turns = self._grid, self._grid.orientation.turn // 90
        size = (SAMPLES * grid.shape[1], SAMPLES * grid.shape[0])
        halved = pixels.halved(0, int(math.log2(grid.cell_px // SAMPLES)))
        small = cv2.resize(halved, size[::-1] if quarter_turns % 2 else size)
        self._newest = small = np.ascontiguousarray(np.rot90(small, -quarter_turns))
        if not self._whole.size:
            return Changes(np.ones(grid.shape, bool), np.ones(grid.shape, bool))
        difference, (least, most) = cv2.absdiff(small, self._counted), CHANGE_LEVELS
        noise = cv2.mean(cv2.threshold(difference, least, 0, cv2.THRESH_TRUNC)[1])[0]
        contrast = cv2.meanStdDev(small)[1].item()
        level = min(max(CONTRAST_SHARE * contrast, NOISE_FACTOR * noise, least), most)
        since_whole = self._over(cv2.absdiff(small, self._whole), level, head_px)
        return Changes(since_whole, self._over(difference, level, head_px))

    def mark_whole(self) -> None:
        """Notes that all of the picture that was compared last is counted."""
        self._whole, self._counted = self._newest, self._newest.copy()

    def mark(self, counted: np.ndarray, restored: np.ndarray) -> None:
        """Notes which cells of it are counted, and which go back to the last whole count."""
        for cells, source in ((counted, self._newest), (restored, self._whole)):
            size = source.shape[::-1]
            samples = cv2.resize(cells.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
            cv2.copyTo(source, samples, self._counted)

    def _over(self, difference: np.ndarray, level: float, head_px: np.ndarray) -> np.ndarray:
        differs = cv2.threshold(difference, level, 255, cv2.THRESH_BINARY)[1]
        changed = cv2.resize(differs, self._grid.shape[::-1], interpolation=cv2.INTER_AREA) > 0
        # A head may look like what is behind it, and then only the body below it shows a change.
        changed[:-1] |= changed[1:]
        # The middle of a large head of plain hair can look the same after the head has moved.
        cells_away = cv2.distanceTransform((~changed).view(np.uint8), cv2.DIST_C, 3)
        return cells_away <= head_px[:, None] / 2 / self._grid.cell_px + 0.25
