"""Counts each part of a picture at the scale that suits its heads.

The network is best on heads of about 8 to 60 px. Every picture is run at its own size and, as a
cheap look for near heads, at a quarter. The head sizes found there decide which parts are also
shrunk by other factors, and which are enlarged.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ehnet.anchors import CONFIDENCE, SIZE, SPACING, Floats
from ehnet.engines import Engine
from ehnet.images import Picture
from ehnet.parts import Blocks, scan_parts, scan_resized
from ehnet.tiling import scan

LIKELY, LIKELY_LARGE = 0.15, 0.25
"""Candidates above these confidences have a say in what is enlarged, and in what is shrunk."""
TINY_PX, TINY_HEADS = 6, 4
FIRST_LOOK = 1 / 4
SHRUNK_FOR_HEADS_PX = {1 / 2: 30, 1 / 8: 200, 1 / 16: 400}
TRUSTED_PX, TRUST_OCTAVES = (9, 72), 0.7
"""A scale has a say about heads between these sizes. Its say fades toward both ends."""
MERGED_FROM_PX, SAME_HEAD = 14, 0.4
"""From that size, candidates closer than this share of their size are one head."""
CROWDED_PX, CROWD_MARGIN = (4, 12), 0.2
"""A threshold that suits sparse scenes overcounts packed ones. So confidences are lowered by up to
this margin as the distance between heads falls from the second length to the first."""


class Level(NamedTuple):
    """What was found at one scale."""

    scale: float
    found: Floats
    seen: np.ndarray
    """The blocks that were run at this scale."""


def scan_scales(picture: Picture, engine: Engine) -> Floats:
    """The picture's candidates, with one for each large head."""
    blocks, on_part = Blocks.over(picture), partial(engine, is_part=True)
    everywhere = np.ones(blocks.shape, bool)
    levels = [
        Level(1, _enlarged_where_tiny(picture, on_part, scan(picture, engine)), everywhere),
        Level(FIRST_LOOK, scan_resized(picture, engine, FIRST_LOOK), everywhere),
    ]
    for scale, least_px in SHRUNK_FOR_HEADS_PX.items():
        rows = np.concatenate([_trusted(level) for level in levels])
        is_large = (rows[:, CONFIDENCE] > LIKELY_LARGE) & (rows[:, SIZE] > least_px)
        if is_large.any():
            wanted = blocks.sum_around(rows, is_large, round(0.5 / scale)) > 0.5
            levels.append(Level(scale, scan_parts(picture, on_part, scale, wanted), wanted))
    rows = merge(levels, blocks)
    rows[:, CONFIDENCE] -= crowd_margin(rows[:, SPACING])
    return rows


def crowd_margin(spacing_px: np.ndarray) -> np.ndarray:
    return np.interp(np.log(spacing_px), np.log(CROWDED_PX), (CROWD_MARGIN, 0))


def one_for_each_head(rows: Floats) -> Floats:
    """Of the candidates that one scale gives for a large head, keeps the surest."""
    large, keep = np.flatnonzero(rows[:, SIZE] > MERGED_FROM_PX), np.ones(len(rows), bool)
    if len(large) > 1:
        keep[large] = _leaders(rows[large], rows[large, CONFIDENCE]) == np.arange(len(large))
    return rows[keep]


def _enlarged_where_tiny(
    picture: Picture, engine: Callable[[Picture], Floats], found: Floats
) -> Floats:
    """Replaces the candidates of blocks with several tiny heads by those at twice the size."""
    blocks = Blocks.over(picture)
    likely = found[found[:, CONFIDENCE] > LIKELY]
    people = blocks.sum_around(likely, likely[:, CONFIDENCE], 1)
    log_size = likely[:, CONFIDENCE] * np.log(likely[:, SIZE] / TINY_PX)
    wanted = (people > TINY_HEADS) & (blocks.sum_around(likely, log_size, 1) < 0)
    if not wanted.any():
        return found
    enlarged = scan_parts(picture, engine, 2, wanted)
    return np.concatenate([found[~wanted[blocks.of(found)]], enlarged[wanted[blocks.of(enlarged)]]])


def merge(levels: list[Level], blocks: Blocks) -> Floats:
    """One candidate for each head. Its confidence is the mean over the scales that suit it."""
    trusted = [_trusted(level) for level in levels]
    rows = np.concatenate(trusted)
    level_of = np.repeat(np.arange(len(levels)), [len(each) for each in trusted])
    is_large = rows[:, SIZE] > MERGED_FROM_PX
    small, rows, level_of = rows[~is_large], rows[is_large], level_of[is_large]
    if not len(rows):
        return small
    trust = np.column_stack([_trust(rows[:, SIZE], level.scale) for level in levels])
    trust *= np.column_stack([level.seen[blocks.of(rows)] for level in levels])
    trust /= trust.sum(1, keepdims=True)
    leader = _leaders(rows, rows[:, CONFIDENCE] * trust[np.arange(len(rows)), level_of])
    surest = np.zeros(trust.shape, np.float32)
    np.maximum.at(surest, (leader, level_of), rows[:, CONFIDENCE])
    rows[:, CONFIDENCE] = (surest * trust).sum(1)
    return np.concatenate([small, rows[leader == np.arange(len(rows))]])


def _trusted(level: Level) -> Floats:
    return level.found[_trust(level.found[:, SIZE], level.scale) > 0]


def _trust(size_px: np.ndarray, scale: float) -> np.ndarray:
    """From 0 to 1: how much say a scale has about heads of these sizes."""
    octaves = np.log2(size_px * scale)
    rising, falling = octaves - np.log2(TRUSTED_PX[0]), np.log2(TRUSTED_PX[1]) - octaves
    # A head that is too large for every scale is left to the smallest picture.
    trust = (falling / TRUST_OCTAVES).clip(1e-4 / scale**2, 1)
    return trust if scale == 1 else trust * (rising / TRUST_OCTAVES).clip(0, 1)


def _leaders(rows: Floats, strength: np.ndarray) -> np.ndarray:
    """For each candidate, the index of the strongest one on the same head."""
    count, size_px = len(rows), rows[:, SIZE]
    rank = np.empty(count, int)
    rank[np.argsort(strength, kind="stable")] = np.arange(count)
    tree = KDTree(rows[:, :2], balanced_tree=False)
    distance, near = tree.query(rows[:, :2], list(range(1, min(count, 8) + 1)))
    larger, smaller = (pick(size_px[near], size_px[:, None]) for pick in (np.maximum, np.minimum))
    is_same = (distance < SAME_HEAD * larger) & (larger < 2 * smaller)
    leader = near[np.arange(count), np.where(is_same, rank[near], -1).argmax(1)]
    leader = np.where(rank[leader] > rank, leader, np.arange(count))
    while (leader != leader[leader]).any():
        leader = leader[leader]
    return leader
