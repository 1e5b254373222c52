"""An endless, seeded stream of training crops."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from ehnet.anchors import Floats
from ehnet.data.degrade import degrade
from ehnet.data.example import Example
from ehnet.data.textures import draw_texture
from ehnet.images import Picture, read_image

MAX_SPACING_PX = 118
CLOSE_UP_ZOOM = 2.4
ROLL_DEG = 9


@dataclass(frozen=True)
class Crop:
    picture: Picture
    heads: Floats
    """(N, 3): x, y and the distance to the nearest other head."""


NOBODY = np.zeros((0, 3), np.float32)


class Pool:
    """One dataset, decoded in memory, and how to draw from it."""

    def __init__(
        self, examples: list[Example], share: float, scale: tuple[float, float], max_side_px: int
    ) -> None:
        self.share, self.scale = share, scale
        self.pictures = [_load(example, max_side_px) for example in examples]
        # Drawn equally often, the small pictures would be learnt by heart before the large ones.
        content = np.sqrt([p.picture.size * (len(p.heads) + 100.0) for p in self.pictures])
        self.chances = content / content.sum()
        self.is_empty = not any(len(example.points) for example in examples)

    def draw(self, size: int, rng: Generator, *, cctv: bool) -> Crop:
        whole = self.pictures[rng.choice(len(self.pictures), p=self.chances)]
        height, width = whole.picture.shape[:2]
        # Resampling softens a picture. Some crops must stay as sharp as those that are counted.
        is_native = rng.random() < 0.35
        scale = np.exp(rng.uniform(*np.log(self.scale)))
        scale = np.clip(1, *self.scale) if is_native else scale
        # Past the edges, or the far crowd along the top would be seen half as often as the rest.
        reach = 0.35 * size / scale
        centre = rng.uniform(-reach, (width + reach, height + reach))
        if len(whole.heads) and rng.random() < 0.55:
            # Heads near the lens are few, and would be missed if drawn by number alone.
            favour_near = rng.random() < 0.45
            weights = whole.heads[:, 2].astype(float) ** favour_near
            head = whole.heads[rng.choice(len(weights), p=weights / weights.sum())]
            if cctv and head[2] > 25 and rng.random() < 0.3:
                scale = self.scale[1] * CLOSE_UP_ZOOM ** rng.random()
            centre = head[:2] + rng.uniform(-0.4, 0.4, 2) * size / scale
        stretch = np.exp(rng.normal(0, 0.06)) if cctv and not is_native else 1
        span = np.rint(size / scale * np.array([stretch, 1 / stretch])).astype(int)
        left, top = np.clip(centre - span / 2, 0, np.maximum((width, height) - span, 0)).astype(int)
        window = whole.picture[top : top + span[1], left : left + span[0]]
        extent = np.array(window.shape[1::-1])
        resized = np.maximum(np.rint(extent * size / span), 1).astype(int)
        method = cv2.INTER_AREA if scale < 0.7 else cv2.INTER_CUBIC
        picture = np.zeros((size, size, 3), np.uint8)
        picture[: resized[1], : resized[0]] = cv2.resize(window, resized, interpolation=method)
        heads = (whole.heads - (left, top, 0)) * (*(resized / extent), scale)
        crop = Crop(picture, _within(heads, resized))
        if cctv and not is_native and rng.random() < 0.4:
            crop = _rolled(crop, rng.normal(0, ROLL_DEG))
        return _mirrored(crop) if rng.random() < 0.5 else crop


class Crops:
    """Draws from the pools by share. With `cctv`, adds textures and a cheap camera's faults."""

    def __init__(self, pools: list[Pool], *, cctv: bool) -> None:
        self.pools, self.cctv = pools, cctv
        self.empty_pools = [pool for pool in pools if pool.is_empty]
        shares = np.array([pool.share for pool in pools])
        self.shares = shares / shares.sum()

    def draw(self, size: int, rng: Generator) -> Crop:
        pool = self.pools[rng.choice(len(self.pools), p=self.shares)]
        if not self.cctv:
            return pool.draw(size, rng, cctv=False)
        luck = rng.random()
        if luck < 0.03:
            crop = Crop(draw_texture(size, rng), NOBODY)
        else:
            crop = pool.draw(size, rng, cctv=True)
            if luck < 0.15:
                crop = self._with_patch(crop, rng)
        spacing = float(np.median(crop.heads[:, 2])) if len(crop.heads) else MAX_SPACING_PX
        return Crop(degrade(crop.picture, spacing, rng), crop.heads)

    def _with_patch(self, crop: Crop, rng: Generator) -> Crop:
        """Cover part of a crop with something that is not people, so context cannot excuse it."""
        size = len(crop.picture)
        side = int(size * rng.uniform(0.25, 0.65))
        if self.empty_pools and rng.random() < 0.4:
            pool = self.empty_pools[rng.integers(len(self.empty_pools))]
            patch = pool.draw(side, rng, cctv=True).picture
        else:
            patch = draw_texture(side, rng)
        mask = np.zeros((size, size), np.uint8)
        left, top = rng.integers(0, size - side, 2)
        area = np.s_[top : top + side, left : left + side]
        axes = (side * rng.uniform(0.3, 0.7, 2)).astype(int)
        cv2.ellipse(mask[area], (side // 2, side // 2), axes, rng.uniform(0, 180), 0, 360, 1, -1)
        cv2.copyTo(patch, mask[area], crop.picture[area])
        x, y = crop.heads[:, :2].astype(int).clip(0, size - 1).T
        return Crop(crop.picture, crop.heads[mask[y, x] == 0])


def _within(heads: np.ndarray, extent: np.ndarray | int) -> Floats:
    return heads[((heads[:, :2] >= 0) & (heads[:, :2] < extent)).all(1)].astype(np.float32)


def _mirrored(crop: Crop) -> Crop:
    heads = crop.heads * (-1, 1, 1) + (len(crop.picture), 0, 0)
    return Crop(np.asarray(cv2.flip(crop.picture, 1), np.uint8), heads.astype(np.float32))


def _rolled(crop: Crop, degrees: float) -> Crop:
    size = len(crop.picture)
    # OpenCV puts a pixel's centre on whole numbers; our points put its corner there.
    matrix = cv2.getRotationMatrix2D(((size - 1) / 2, (size - 1) / 2), degrees, 1)
    picture = cv2.warpAffine(crop.picture, matrix, (size, size), flags=cv2.INTER_CUBIC)
    points = (crop.heads[:, :2] - 0.5) @ matrix[:, :2].T + matrix[:, 2] + 0.5
    heads = np.column_stack([points, crop.heads[:, 2]])
    return Crop(np.asarray(picture, np.uint8), _within(heads, size))


def _load(example: Example, max_side_px: int) -> Crop:
    picture, points = read_image(example.image), example.points
    scale = max_side_px / max(picture.shape)
    if scale < 1:
        shrunk = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        picture, points = np.asarray(shrunk, np.uint8), points * np.float32(scale)
    if not len(points):
        return Crop(picture, NOBODY)
    spacing = KDTree(points).query(points, 2)[0][:, 1].clip(2, MAX_SPACING_PX)
    return Crop(picture, np.column_stack([points, spacing]).astype(np.float32))
