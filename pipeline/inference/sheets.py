"""Packs pieces of a frame, each at its own scale, into pictures of a few fixed shapes.

An engine is much quicker on a shape that it knows, and a GPU can batch only equal shapes. The
network has trained on such mosaics.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ehnet.anchors import SPACING, Floats
from ehnet.engines.interface import SHEET_SIZES
from ehnet.images import Picture
from pipeline.capture.pixels import Pixels, Size
from pipeline.capture.protocol import split_planes
from pipeline.inference.grid import Box, Grid

MARGIN = Box(16, 16, 16, 32)
"""What the network sees round a piece. Most is below it, where the bodies are."""
SMALLEST_CUT_PX = 96
"""A piece is not cut to fill a room with a shorter side, which would be mostly margin."""
LEAST_FILL, WASTE = 0.55, 1.25
SHEET_OVERHEAD = 25_000
"""A further sheet costs as much time as this many pixels."""


class Piece(NamedTuple):
    """A part of an upright picture that the network is to see at some scale."""

    grid: Grid
    scale: float
    core: Box
    """In pixels at that scale."""
    purpose: str

    @classmethod
    def of(cls, grid: Grid, cells: Box, scale: float, purpose: str) -> "Piece":
        width, height = (scale * grid.cell_size).tolist()
        sides = (width, height, width, height)
        core = Box(*(round(side * edge) for side, edge in zip(sides, cells, strict=True)))
        return cls(grid, scale, core, purpose)

    @property
    def seen(self) -> Box:
        """The core with its margins. Its edges are even, as the colour planes need."""
        (left, top, right, bottom), (width, height) = self.core, self.grid.size
        right = min(right + MARGIN.right, round(width * self.scale))
        bottom = min(bottom + MARGIN.bottom, round(height * self.scale))
        left, top = max(0, left - MARGIN.left), max(0, top - MARGIN.top)
        return Box(left & ~1, top & ~1, right + right % 2, bottom + bottom % 2)

    def depth_of(self, rows: Floats) -> np.ndarray:
        """Returns how many upright pixels each row is inside the core, or outside it if negative.

        The picture's own edge is no seam, and a head may lie just past it.
        """
        depth, (width, height) = np.full(len(rows), np.inf), self.grid.size
        for axis, length in enumerate((width, height)):
            start, end = self.core[axis], self.core[axis + 2]
            if start > 0:
                depth = np.minimum(depth, rows[:, axis] - start / self.scale)
            if end < length * self.scale - 1:
                depth = np.minimum(depth, end / self.scale - rows[:, axis])
        return depth

    def cut(self, room: Size) -> list["Piece"]:
        """Returns a first piece that fits the room, and up to two more that hold the rest."""
        (left, top, right, bottom), seen = self.core, self.seen
        x = right if seen.right - seen.left <= room[0] else seen.left + room[0] - MARGIN.right
        y = bottom if seen.bottom - seen.top <= room[1] else seen.top + room[1] - MARGIN.bottom
        cores = (Box(left, top, x, y), Box(x, top, right, y), Box(left, y, right, bottom))
        return [self._replace(core=core) for core in cores if core.area]


class Sheet(NamedTuple):
    """One picture for the network: its size, and each piece with the place of its `seen` box."""

    size: Size
    pieces: list[tuple[Piece, Box]]

    def draw(self, pixels: Pixels) -> Picture:
        width, height = self.size
        planes = np.full((height * 3 // 2, width), 128, np.uint8)
        targets = split_planes(planes)
        for piece, place in self.pieces:
            _draw(pixels, piece, place, targets)
        return Pixels(planes, self.size, pixels.colours).to_rgb()

    def sort_out(self, found: Floats) -> Iterator[tuple[Piece, Floats]]:
        """Yields each piece with its candidates, margins included, in its upright pixels."""
        x, y = found[:, 0].clip(0, self.size[0] - 0.01), found[:, 1].clip(0, self.size[1] - 0.01)
        for piece, (left, top, right, bottom) in self.pieces:
            rows = found[(x >= left) & (x < right) & (y >= top) & (y < bottom)]
            seen = piece.seen
            rows[:, :2] += (seen.left - left, seen.top - top)
            rows[:, :2] /= piece.scale
            rows[:, SPACING:] /= piece.scale
            yield piece, rows


def pack(pieces: list[Piece]) -> list[Sheet]:
    """Every core is in the sheets exactly once, though a piece may be cut into several."""
    waiting, sheets = [_measured(piece) for piece in pieces if piece.core.area], []
    while waiting:
        area = _area(waiting)
        least, most = min(area / 3, math.prod(SHEET_SIZES[-1])), area / LEAST_FILL
        sizes = [size for size in SHEET_SIZES if least <= math.prod(size) <= most]
        sheet, waiting = min((_fill(size, waiting) for size in sizes or SHEET_SIZES[:1]), key=_cost)
        sheets.append(sheet)
    return sheets


Measured = tuple[int, int, Piece]
"""A piece after its height and width with margins."""


def _measured(piece: Piece) -> Measured:
    left, top, right, bottom = piece.seen
    return bottom - top, right - left, piece


def _area(waiting: list[Measured]) -> int:
    return sum(height * width for height, width, _ in waiting)


def _fill(size: Size, waiting: list[Measured]) -> tuple[Sheet, list[Measured]]:
    """Returns a sheet of this size, and what is left over."""
    rooms, placed, waiting = [Box(0, 0, *size)], [], list(waiting)
    while rooms and waiting:
        left, top, right, bottom = rooms.pop()
        if taken := _take(waiting, (right - left, bottom - top)):
            x, y = left + taken[1], top + taken[0]
            placed.append((taken[2], Box(left, top, x, y)))
            # The corner that is left goes to the roomier side.
            if (right - x) * (y - top) > (bottom - y) * (x - left):
                rooms += [Box(x, top, right, bottom), Box(left, y, x, bottom)]
            else:
                rooms += [Box(left, y, right, bottom), Box(x, top, right, y)]
    return Sheet(size, placed), waiting


def _cost(choice: tuple[Sheet, list[Measured]]) -> float:
    """Estimates the pixels of all sheets, if this one comes first."""
    sheet, rest = choice
    smallest = math.prod(SHEET_SIZES[0])
    later = SHEET_OVERHEAD + max(smallest, WASTE * _area(rest) + smallest / 2) if rest else 0
    return math.prod(sheet.size) + later


def _take(waiting: list[Measured], room: Size) -> Measured | None:
    """Removes and returns the tallest piece that fits, or else as much as fits of the largest."""
    largest = max(waiting, key=lambda each: each[0] * each[1])
    fitting = [each for each in waiting if each[1] <= room[0] and each[0] <= room[1]]
    may_cut = min(room) >= SMALLEST_CUT_PX and largest not in fitting
    # A large piece goes first, so that the small ones are left to fill the gaps.
    is_large = largest[0] * largest[1] > room[0] * room[1] / 2
    if may_cut and (is_large or not fitting):
        waiting.remove(largest)
        first, *rest = map(_measured, largest[2].cut(room))
        waiting += rest
        return first
    if fitting:
        waiting.remove(tallest := max(fitting, key=lambda each: each[:2]))
        return tallest
    return None


def _draw(pixels: Pixels, piece: Piece, place: Box, targets: list[np.ndarray]) -> None:
    seen, scale = piece.seen, piece.scale
    to_source = piece.grid.to_source[:2] @ [
        [1 / scale, 0, seen.left / scale],
        [0, 1 / scale, seen.top / scale],
        [0, 0, 1],
    ]
    step_px = np.abs(to_source[:, :2]).sum(0).min()
    halvings = max(0, int(math.log2(step_px) + 0.05))
    for plane, target in enumerate(targets):
        subsampling = 2 if plane else 1
        matrix = to_source / (1 << halvings)
        # OpenCV puts a pixel's centre on whole numbers; our points put its corner there.
        matrix[:, 2] = matrix[:, 2] / subsampling + matrix[:, :2].sum(1) / 2 - 0.5
        area = target[Box(*(edge // subsampling for edge in place)).cells]
        method = cv2.INTER_CUBIC if step_px < 0.9 and not plane else cv2.INTER_LINEAR
        source, flags = pixels.halved(plane, halvings), method | cv2.WARP_INVERSE_MAP
        cv2.warpAffine(source, matrix, area.shape[::-1], area, flags, cv2.BORDER_REPLICATE)
