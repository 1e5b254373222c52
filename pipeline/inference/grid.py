"""The cells over a camera's upright picture, by which work is planned."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from pipeline.capture.pixels import Size
from pipeline.config.orientation import Orientation

SMALLEST_CELL_PX, MOST_CELLS = 16, 128
MOST_BOXES = 32
ONE_BOX_FROM = 0.75
"""Boxes that fill this share of the box round them all are not worth their margins."""


class Box(NamedTuple):
    """A rectangle, whose right and bottom lie just outside it."""

    left: int
    top: int
    right: int
    bottom: int

    @property
    def cells(self) -> tuple[slice, slice]:
        return np.s_[self.top : self.bottom, self.left : self.right]

    @property
    def area(self) -> int:
        return (self.right - self.left) * (self.bottom - self.top)


class Grid:
    """Nearly square cells that cover the upright picture exactly."""

    def __init__(self, source_size: Size, orientation: Orientation) -> None:
        self.source_size, self.orientation = source_size, orientation
        self.size = width, height = orientation.upright_size(source_size)
        self.from_source = orientation.matrix(source_size)
        self.to_source = np.linalg.inv(self.from_source)
        doublings = math.ceil(math.log2(max(self.size) / MOST_CELLS / SMALLEST_CELL_PX))
        self.cell_px = SMALLEST_CELL_PX << max(0, doublings)
        self.shape = (math.ceil(height / self.cell_px), math.ceil(width / self.cell_px))
        self.cell_size = np.divide(self.size, self.shape[::-1])
        self.whole = Box(0, 0, *self.shape[::-1])

    @property
    def centres(self) -> np.ndarray:
        """(N, 2): the x and y of each cell, row by row."""
        return (np.argwhere(np.ones(self.shape))[:, ::-1] + 0.5) * self.cell_size

    def cell_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Takes rows that start with an upright x and y, and returns each one's row and column."""
        column, row = (rows[:, :2] / self.cell_size).astype(int).T
        return row.clip(0, self.shape[0] - 1), column.clip(0, self.shape[1] - 1)

    def depth_in(self, rows: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Returns how far each row lies inside the true cells, up to half a cell.

        More than that outside, the answer is minus infinity.
        """
        places = (rows[:, :2] / self.cell_size - 0.5).T[::-1]
        share = map_coordinates(cells.view(np.uint8), places, float, order=1, mode="nearest")
        return np.where(share > 0, (share - 0.5) * self.cell_px, -np.inf)

    def covering(self, corners: np.ndarray) -> np.ndarray:
        """Returns the cells that lie in any of these (N, 4) rectangles of upright pixels."""
        cells = np.rint(corners / np.tile(self.cell_size, 2)).astype(int)
        left, top, right, bottom = cells.clip(0, self.shape[::-1] * 2).T
        edges = np.zeros((self.shape[0] + 1, self.shape[1] + 1), np.float32)
        np.add.at(edges, (np.stack([top, bottom]), np.stack([left, right])), np.float32(1))
        np.add.at(edges, (np.stack([top, bottom]), np.stack([right, left])), np.float32(-1))
        return cv2.integral(edges)[1:-1, 1:-1] > 0


def boxes_round(cells: np.ndarray) -> list[Box]:
    """Returns a few boxes that cover the true cells and do not overlap."""
    filled = cells.astype(np.uint8)
    left, top, width, height = cv2.boundingRect(filled)
    whole = Box(left, top, left + width, top + height)
    while whole.area:
        stats = cv2.connectedComponentsWithStats(filled)[2][1:].tolist()
        boxes = [Box(x, y, x + across, y + down) for x, y, across, down, _ in stats]
        # Each box needs about a cell of margin on every side.
        cost = sum((across + 2) * (down + 2) for _, _, across, down, _ in stats)
        if len(boxes) > MOST_BOXES:
            filled = cv2.dilate(filled, None)
        elif len(boxes) == 1 or cost >= ONE_BOX_FROM * (width + 2) * (height + 2):
            return [whole]
        elif all(box.area == stat[-1] for box, stat in zip(boxes, stats, strict=True)):
            return boxes
        for box in boxes:
            filled[box.cells] = 1
    return []
