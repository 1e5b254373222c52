"""Runs chosen parts of a picture through the network at another scale."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from ehnet.anchors import Floats
from ehnet.images import Picture
from ehnet.tiling import scan

BLOCK_PX = 32
# These three are in pixels of the resized picture.
PART_PX = 1024
MARGIN_PX = 48
STEP_PX = 96
"""A part's sides are multiples of this, because an engine is slow on each new shape."""


@dataclass(frozen=True)
class Blocks:
    """The grid of BLOCK_PX squares over a picture."""

    shape: tuple[int, int]

    @classmethod
    def over(cls, picture: Picture) -> "Blocks":
        return cls((-(-picture.shape[0] // BLOCK_PX), -(-picture.shape[1] // BLOCK_PX)))

    def of(self, rows: Floats) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of the block that each candidate is in."""
        row, column = (rows[:, 1::-1] // BLOCK_PX).astype(int).T
        return row.clip(0, self.shape[0] - 1), column.clip(0, self.shape[1] - 1)

    def sum_around(self, rows: Floats, values: np.ndarray, reach: int) -> np.ndarray:
        """For each block, the sum of the values of the candidates up to `reach` blocks away."""
        sums = np.zeros(self.shape)
        np.add.at(sums, self.of(rows), values)
        window = (2 * reach + 1,) * 2
        return cv2.boxFilter(sums, -1, window, normalize=False, borderType=cv2.BORDER_CONSTANT)


def scan_resized(picture: Picture, engine: Callable[[Picture], Floats], scale: float) -> Floats:
    """The candidates at `scale`, which is a power of two, in pixels of `picture`."""
    resized = picture
    if scale > 1:
        resized = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    # OpenCV halves much more quickly than it shrinks by any other factor.
    for _ in range(round(-np.log2(scale))):
        height, width = resized.shape[0] // 2, resized.shape[1] // 2
        if not height or not width:
            return np.zeros((0, 5), np.float32)
        even = resized[: 2 * height, : 2 * width]
        resized = cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
    return scan(resized, engine) * np.array([1 / scale, 1 / scale, 1, 1 / scale, 1 / scale], "f4")


def scan_parts(
    picture: Picture, engine: Callable[[Picture], Floats], scale: float, wanted: np.ndarray
) -> Floats:
    """The same for only the `wanted` blocks and a little beyond. Each place is in one part."""
    blocks, side = Blocks.over(picture), round(PART_PX / scale / BLOCK_PX)
    found = [np.zeros((0, 5), np.float32)]
    for top, left in itertools.product(*(range(0, length, side) for length in wanted.shape)):
        rows, columns = wanted[top : top + side, left : left + side].nonzero()
        if not len(rows):
            continue
        ys = _span(top + rows, picture.shape[0], scale)
        xs = _span(left + columns, picture.shape[1], scale)
        part = scan_resized(picture[ys, xs], engine, scale)
        part[:, :2] += (xs.start, ys.start)
        row, column = blocks.of(part)
        found.append(part[(row // side == top // side) & (column // side == left // side)])
    return np.concatenate(found)


def _span(blocks: np.ndarray, limit: int, scale: float) -> slice:
    """The pixels along one axis that cover these blocks with a margin."""
    margin, step = round(MARGIN_PX / scale), round(STEP_PX / scale)
    start, end = blocks.min() * BLOCK_PX - margin, (blocks.max() + 1) * BLOCK_PX + margin
    length = min(-(-(min(end, limit) - max(start, 0)) // step) * step, limit)
    start = min(max(start, 0), limit - length)
    return slice(start, start + length)
