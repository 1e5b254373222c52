"""One dataset in memory, and the choice of where and at what scale to crop it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from ehnet.data.crop import MAX_SPACING_PX, Crop, unsure_areas
from ehnet.data.example import Example
from ehnet.images import read_image

CLOSE_UP_ZOOM = 2.4
DENSE_SPACING_PX, DENSE_ZOOM = 8, (1.5, 2.2)
"""The counter enlarges crowds whose heads are this close together, so training does too."""
MOSAIC_HEAD_PX = (7, 60)
BACKGROUND_CHANCE, PATCH_CHANCE = 0.12, 0.3
PATCH_PX = ((48, 64), (160, 224))
"""Small pieces also come from anywhere, or a small piece would itself be a sign of a person."""
SMALLEST_HEAD_PX = 4
ROLL_DEG = 9


@dataclass(frozen=True)
class Sampling:
    """How to draw from a dataset. docs/training.md describes these keys of a recipe."""

    share: float = 1.0
    scale: tuple[float, float] = (0.7, 1.4)
    stretch: tuple[float, float] = (1.0, 1.0)
    mosaic: bool = False


class Pool:
    """A dataset's decoded pictures, from which training crops are drawn."""

    def __init__(self, examples: list[Example], sampling: Sampling, max_side_px: int) -> None:
        self.sampling = sampling
        self.pictures = [_load(example, max_side_px) for example in examples]
        # Drawn equally often, the small pictures would be learnt by heart before the large ones.
        content = np.sqrt([p.picture.size * (len(p.heads) + 100.0) for p in self.pictures])
        self.chances = content / content.sum()
        self.is_empty = not any(len(example.heads) for example in examples)

    def draw(self, room: np.ndarray, rng: Generator, *, cctv: bool, patch: bool = False) -> Crop:
        """A crop of at most `room` (width, height). It is smaller if the picture runs out."""
        whole = self.pictures[rng.choice(len(self.pictures), p=self.chances)]
        # Resampling softens a picture. Some crops must stay as sharp as those that are counted.
        is_native = rng.random() < 0.3
        scale = np.exp(rng.uniform(*np.log(self.sampling.scale)))
        scale = np.clip(1, *self.sampling.scale) if is_native else scale
        if patch or (cctv and self.sampling.mosaic and rng.random() < PATCH_CHANCE):
            room, centre = np.minimum(room, rng.integers(*PATCH_PX)), rng.uniform(0, whole.extent)
        elif not (self.sampling.mosaic and np.isfinite(whole.heads[:, 3]).any()):
            scale, centre = self._in_a_crowd(whole, scale, room, rng, zoom=cctv)
        elif rng.random() < BACKGROUND_CHANCE:
            # Without enlarged backgrounds, anything soft and speckled would pass for a far crowd.
            scale, centre = (
                self.sampling.scale[1] * rng.uniform(0.5, 1),
                rng.uniform(0, whole.extent),
            )
        else:
            scale, centre, room = self._around_a_person(whole, room, rng)
        is_varied = cctv and scale != 1
        stretch = rng.uniform(*self.sampling.stretch) * (_wrong_aspect(rng) if is_varied else 1)
        factors = np.array([scale * stretch, scale])
        span = np.rint(room / factors).clip(1, whole.extent).astype(int)
        corner = np.clip(centre - span / 2, 0, whole.extent - span).astype(int)
        size = np.where(span < whole.extent, room, np.rint(span * factors).clip(1, room))
        crop = _without_specks(whole.window(corner, span, size.astype(int)))
        if is_varied and rng.random() < 0.3:
            crop = crop.rolled(rng.normal(0, ROLL_DEG))
        return crop.mirrored() if rng.random() < 0.5 else crop

    def _in_a_crowd(
        self, whole: Crop, scale: float, room: np.ndarray, rng: Generator, *, zoom: bool
    ) -> tuple[float, np.ndarray]:
        """The scale and the centre of a crop, anywhere in the picture or near a head."""
        if not len(whole.heads) or rng.random() > 0.55:
            # Past the edges, or the far crowd along the top would be seen half as often.
            reach = 0.35 * room / scale
            return scale, rng.uniform(-reach, whole.extent + reach)
        # Heads near the lens are few, and would be missed if drawn by number alone.
        weights = whole.heads[:, 2].astype(float) ** (rng.random() < 0.4)
        head = whole.heads[rng.choice(len(weights), p=weights / weights.sum())]
        if zoom and head[2] > 25 and rng.random() < 0.2:
            scale = self.sampling.scale[1] * CLOSE_UP_ZOOM ** rng.random()
        elif zoom and head[2] < DENSE_SPACING_PX and rng.random() < 0.45:
            scale = rng.uniform(*DENSE_ZOOM)
        return scale, head[:2] + rng.uniform(-0.4, 0.4, 2) * room / scale

    def _around_a_person(
        self, whole: Crop, room: np.ndarray, rng: Generator
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """The scale, centre and room of a piece that shows one person's head at a random size."""
        x, y, _, height = rng.choice(whole.heads[np.isfinite(whole.heads[:, 3])])
        wanted = min(np.exp(rng.uniform(*np.log(MOSAIC_HEAD_PX))), room.min() / 3.5)
        scale = np.clip(wanted / height, *self.sampling.scale)
        if rng.random() < 0.8:
            # Most of such a photograph is background, so a piece is usually cut close to the body.
            close = scale * height * rng.uniform((4, 6), (10, 13))
            room = np.minimum(room, close.clip(96).astype(int))
        return scale, (x, y) + rng.uniform((-0.4, -0.15), (0.4, 0.42)) * room / scale, room


def _wrong_aspect(rng: Generator) -> float:
    """Usually near 1, and sometimes as far off as a recorder that squeezes its pictures."""
    return np.exp(rng.uniform(-0.55, 0.3) if rng.random() < 0.15 else rng.normal(0, 0.08))


def _without_specks(crop: Crop) -> Crop:
    """A head that has shrunk to a speck is neither a head to find nor background."""
    is_speck = crop.heads[:, 3] < SMALLEST_HEAD_PX
    areas = crop.heads[is_speck]
    areas[:, 2:] = SMALLEST_HEAD_PX
    return Crop(crop.picture, crop.heads[~is_speck], np.concatenate([crop.unsure, areas]))


def _load(example: Example, max_side_px: int) -> Crop:
    points = example.points
    spacing = KDTree(points).query(points, 2)[0][:, 1].clip(2, MAX_SPACING_PX)
    heads = np.column_stack([points, spacing, example.heads[:, 2]]).astype(np.float32)
    whole = Crop(read_image(example.image), heads, unsure_areas(example.unsure))
    scale = max_side_px / whole.extent.max()
    if scale >= 1:
        return whole
    return whole.window(np.zeros(2, int), whole.extent, np.ceil(whole.extent * scale).astype(int))
