"""Large pictures go through the network in overlapping tiles, so that memory stays bounded."""

import itertools
from collections.abc import Callable

import numpy as np

from ehnet.anchors import Floats
from ehnet.images import Picture

# A 4K frame is two such tiles, which spend only a twentieth on their margins.
TILE_PX = 2176
TILE_PIXELS = TILE_PX**2
MARGIN_PX = 96
# Tiles start on the coarsest layer's grid, so both sides of a seam see a head the same way.
GRID_PX = 32


def scan(picture: Picture, engine: Callable[[Picture], Floats]) -> Floats:
    """The candidates of a picture of any size. Each place belongs to exactly one tile."""
    height, width = picture.shape[:2]
    if min(height, width) < GRID_PX:
        # Pooling needs one whole cell of the coarsest layer.
        padding = [(0, max(0, GRID_PX - side)) for side in (height, width)]
        found = scan(np.pad(picture, [*padding, (0, 0)]), engine)
        return found[(found[:, :2] < (width, height)).all(1)]
    if height * width <= TILE_PIXELS:
        return engine(np.ascontiguousarray(picture))
    parts = []
    for (top, bottom, ys), (left, right, xs) in itertools.product(_spans(height), _spans(width)):
        found = engine(np.ascontiguousarray(picture[ys, xs]))
        found[:, :2] += (xs.start, ys.start)
        inside = (found[:, :2] >= (left, top)) & (found[:, :2] < (right, bottom))
        parts.append(found[inside.all(1)])
    return np.concatenate(parts)


def _spans(length: int) -> list[tuple[float, float, slice]]:
    """For each tile along an axis: where its own part starts and ends, and what it sees."""
    if length <= TILE_PX:
        return [(-np.inf, np.inf, slice(0, length))]
    count = -(-(length - 2 * MARGIN_PX) // (TILE_PX - 2 * MARGIN_PX))
    step = -(-(length - 2 * MARGIN_PX) // (count * GRID_PX)) * GRID_PX
    seams = [-np.inf, *(MARGIN_PX + n * step for n in range(1, count)), np.inf]
    return [
        (seams[n], seams[n + 1], slice(n * step, (n + 1) * step + 2 * MARGIN_PX))
        for n in range(count)
    ]
