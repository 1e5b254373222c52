"""Finds the parts of a picture that differ from when they were last counted."""

import math

import cv2
import numpy as np

from pipeline.capture.pixels import Pixels
from pipeline.inference.grid import Grid

SAMPLES = 4
"""Along a cell's side. Each is the mean of 16 pixels or more, which evens out a sensor's noise."""
CONTRAST_SHARE, NOISE_FACTOR, CHANGE_LEVELS = 0.25, 6, (4, 10)
"""A change is over this share of the picture's contrast and this multiple of its mean noise, but
that level stays within these limits in grey levels."""


class ChangeDetector:
    """Compares each cell with its last counted state, so that a slow change adds up."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._counted: np.ndarray | None = None
        self._newest = np.zeros((0, 0), np.uint8)

    def changed(self, pixels: Pixels) -> np.ndarray:
        grid, quarter_turns = self._grid, self._grid.orientation.turn // 90
        rows, columns = grid.shape
        size = (SAMPLES * columns, SAMPLES * rows)
        halved = pixels.halved(0, int(math.log2(grid.cell_px // SAMPLES)))
        small = cv2.resize(halved, size[::-1] if quarter_turns % 2 else size)
        self._newest = small = np.ascontiguousarray(np.rot90(small, -quarter_turns))
        if self._counted is None:
            self._counted = small.copy()
            return np.ones(grid.shape, bool)
        difference, (least, most) = cv2.absdiff(small, self._counted), CHANGE_LEVELS
        noise = cv2.mean(cv2.threshold(difference, least, 0, cv2.THRESH_TRUNC)[1])[0]
        contrast = cv2.meanStdDev(small)[1].item()
        level = min(max(CONTRAST_SHARE * contrast, NOISE_FACTOR * noise, least), most)
        differs = cv2.threshold(difference, level, 255, cv2.THRESH_BINARY)[1]
        changed = cv2.resize(differs, (columns, rows), interpolation=cv2.INTER_AREA) > 0
        # A head may look like what is behind it, and then only the body below it shows a change.
        changed[:-1] |= changed[1:]
        return changed

    def mark_counted(self, cells: np.ndarray) -> None:
        """Notes that these cells are counted in the picture that `changed` saw last."""
        assert self._counted is not None
        size = self._newest.shape[::-1]
        samples = cv2.resize(cells.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
        cv2.copyTo(self._newest, samples, self._counted)
