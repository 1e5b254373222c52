"""Points spread out into a map of people per cell."""

import numpy as np

from ehnet.anchors import Floats

CHUNK = 4096


def spread_points(
    points: Floats, weights: Floats, sigma_px: Floats, size: tuple[int, int], cell_px: int
) -> Floats:
    """A Gaussian for each point, on a grid over a picture of `size` (width, height).

    Each Gaussian sums to its point's weight, also at the picture's edge.
    """
    xs, ys = ((np.arange(-(-side // cell_px), dtype=np.float32) + 0.5) * cell_px for side in size)
    total = np.zeros((len(ys), len(xs)), np.float32)
    for start in range(0, len(points), CHUNK):
        part = slice(start, start + CHUNK)
        across = _bell(xs, points[part, 0], sigma_px[part])
        total += (_bell(ys, points[part, 1], sigma_px[part]).T * weights[part]) @ across
    return total


def _bell(centres: Floats, places: Floats, sigma_px: Floats) -> Floats:
    exponent = -0.5 * ((centres - places[:, None]) / sigma_px[:, None]) ** 2
    bell = np.exp((exponent - exponent.max(1, keepdims=True)).clip(-40))
    return bell / bell.sum(1, keepdims=True)
