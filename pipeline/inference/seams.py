"""Joins what was found in neighbouring pieces, so that nobody is lost or doubled between them."""

import numpy as np
from scipy.spatial.distance import cdist

from ehnet.anchors import SIZE, Floats
from ehnet.scales import SAME_HEAD

Part = tuple[Floats, np.ndarray]
"""Candidates, and how far each lies inside the area for which this part answers."""


def stitch(parts: list[Part]) -> Floats:
    """Keeps each candidate in its own area, but exactly one of those that are the same head.

    Two pieces place a head a little differently. On a seam, both may thus claim it, or neither.
    """
    rows, depth = (np.concatenate(each) for each in zip(*parts, strict=True))
    part = np.repeat(np.arange(len(parts)), [len(each) for each, _ in parts])
    reach, keep = SAME_HEAD * rows[:, SIZE], depth >= 0
    near = np.flatnonzero(np.abs(depth) < reach)
    if len(near) > 1:
        part, depth, reach = part[near], depth[near], reach[near]
        distance = cdist(rows[near, :2], rows[near, :2])
        distance[(part[:, None] == part) | (distance > reach)] = np.inf
        _, starts, group = np.unique(part, return_index=True, return_inverse=True)
        is_nearest = distance == np.minimum.reduceat(distance, starts, 1)[:, group]
        is_same = is_nearest & is_nearest.T & np.isfinite(distance)
        rank = depth.argsort(kind="stable").argsort()
        is_deepest = ~(is_same & (rank > rank[:, None])).any(1)
        is_on_seam = is_same.any(1) & (depth > -reach / 2)
        keep[near] = is_deepest & (keep[near] | is_on_seam)
    return rows[keep]
