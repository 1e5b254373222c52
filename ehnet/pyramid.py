"""Pictures above about a megapixel are also counted at half size, and again, until they are small.

In a 4K frame, near heads are larger than the network knows, and it misses them. Shrinking the frame
would lose the far ones instead. So each part of the picture takes the level that suits its heads.
"""

from collections.abc import Callable

import numpy as np

from ehnet.anchors import Floats
from ehnet.images import Picture
from ehnet.tiling import scan

SINGLE_LEVEL_PIXELS = 1.1e6
BLOCK_PX = 96
MIN_SPACING_PX = 8
"""Both in pixels of the coarser level."""
LIKELY = 0.25


def scan_levels(picture: Picture, engine: Callable[[Picture], Floats]) -> Floats:
    found, factor = scan(picture, engine), 1
    while picture.shape[0] * picture.shape[1] > SINGLE_LEVEL_PIXELS and min(picture.shape[:2]) > 64:
        picture, factor = _halve(picture), 2 * factor
        coarse = scan(picture, engine) * np.array([factor, factor, 1, factor], np.float32)
        found = combine(found, coarse, factor)
    return found


def combine(fine: Floats, coarse: Floats, factor: int) -> Floats:
    """A block takes the coarse level if that is surer there, and still tells its heads apart."""
    places = np.concatenate([fine[:, :2], _snapped(coarse, fine)])
    column, row = (places.clip(0) // (BLOCK_PX * factor)).astype(int).T
    blocks = row * (column.max(initial=0) + 1) + column
    is_coarse = np.arange(len(blocks)) >= len(fine)
    both = np.concatenate([fine, coarse])
    confidence, spacing_px = both[:, 2], both[:, 3] / factor
    surer = np.bincount(blocks, np.where(is_coarse, 1, -1) * confidence**2) > 0
    roomy = np.bincount(blocks, is_coarse * confidence * np.log(spacing_px / MIN_SPACING_PX)) > 0
    return both[(surer & roomy)[blocks] == is_coarse]


def _snapped(coarse: Floats, fine: Floats) -> Floats:
    """Puts a head that both levels found in one place, so that it is in exactly one block."""
    from scipy.spatial import KDTree

    places, likely = coarse[:, :2].copy(), fine[fine[:, 2] > LIKELY, :2]
    rows = np.flatnonzero(coarse[:, 2] > LIKELY)
    distance, nearest = KDTree(likely, balanced_tree=False).query(places[rows])
    same = distance < 0.4 * coarse[rows, 3]
    places[rows[same]] = likely[nearest[same]]
    return places


def _halve(picture: Picture) -> Picture:
    import cv2

    height, width = picture.shape[0] // 2, picture.shape[1] // 2
    even = picture[: 2 * height, : 2 * width]
    return cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)
