"""The scales for weights that have not learnt head sizes, and so cannot use `ehnet.scales`.

Pictures above about a megapixel are also counted at half size, and again, until they are small.
Each block of the picture uses the smaller picture's result if the network is more confident there
and the heads are still at least 8 px apart.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from ehnet.anchors import Floats
from ehnet.images import Picture
from ehnet.parts import scan_resized
from ehnet.tiling import scan

SINGLE_LEVEL_PIXELS = 1.1e6
BLOCK_PX = 96
MIN_SPACING_PX = 8
"""Both in pixels of the coarser level."""
LIKELY = 0.25


def scan_levels(picture: Picture, engine: Callable[[Picture], Floats]) -> Floats:
    found, factor = scan(picture, engine), 1
    height, width = picture.shape[:2]
    while height * width > SINGLE_LEVEL_PIXELS * factor**2 and min(height, width) > 64 * factor:
        factor *= 2
        found = combine(found, scan_resized(picture, engine, 1 / factor), factor)
    return found


def combine(fine: Floats, coarse: Floats, factor: int) -> Floats:
    """For each block, the candidates of whichever of the two levels suits it."""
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
    places, likely = coarse[:, :2].copy(), fine[fine[:, 2] > LIKELY, :2]
    rows = np.flatnonzero(coarse[:, 2] > LIKELY)
    distance, nearest = KDTree(likely, balanced_tree=False).query(places[rows])
    same = distance < 0.4 * coarse[rows, 3]
    places[rows[same]] = likely[nearest[same]]
    return places
