"""Draws long hair, hoods, hats and umbrellas onto heads. Photographs show these too seldom.

Shapes are given in head heights, with x to the right and y down from the middle of the head.
"""

import cv2
import numpy as np
from numpy.random import Generator

from ehnet.data.crop import Crop
from ehnet.images import Picture

CHANCE = 0.24
DECOY_CHANCE = 0.2
SMALLEST_HEAD_PX = 7
HAIR = [(20, 17, 18), (38, 28, 24), (72, 48, 32), (120, 84, 52), (190, 156, 104), (140, 66, 36)]
HAIR += [(214, 194, 150), (160, 156, 152)]

# Everything is drawn on this canvas, and then shrunk or enlarged to fit the head.
UNIT_PX, CANVAS_PX = 24, 120
_Y, _X = (np.mgrid[:CANVAS_PX, :CANVAS_PX].astype(np.float32) + 0.5 - CANVAS_PX / 2) / UNIT_PX

Drawing = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Which pixels of the canvas are covered, how brightly each is lit, and the RGB colour."""


def draw_headwear(crop: Crop, rng: Generator) -> None:
    """Paints on some of the heads whose size is known, in place."""
    heads = crop.heads[crop.heads[:, 3] >= SMALLEST_HEAD_PX]
    # A drawing must not hide the neighbours, whose labels stay.
    heads = heads[heads[:, 2] > 1.1 * heads[:, 3]]
    for x, y, spacing, size in rng.permutation(heads[rng.random(len(heads)) < CHANCE])[:5]:
        kinds = [_long_hair] * 5 + [_hood, _hood, _hat] + [_umbrella] * bool(spacing > 3 * size)
        _paste(crop.picture, kinds[rng.integers(len(kinds))](rng), x, y - 0.08 * size, size, rng)
    if len(heads) and rng.random() < DECOY_CHANCE:
        # The same shape with no body under it is nobody, or any dark oval would become a person.
        place, size = rng.uniform(0, crop.extent), rng.choice(heads[:, 3])
        if (np.abs(crop.heads[:, :2] - place) > (2 * size, 5 * size)).any(1).all():
            kind = (_long_hair, _hood, _hat, _umbrella)[rng.integers(4)]
            _paste(crop.picture, kind(rng), place[0], place[1], size, rng)


def _long_hair(rng: Generator) -> Drawing:
    """From behind, or parted round the face. It falls to the neck or far down the back."""
    radius, length = rng.uniform(0.36, 0.5), rng.uniform(0.5, 1.7)
    strands = _noise(rng.integers(2, 7), 70, rng)
    fall = _Y.clip(0) / length
    half_width = radius * (1 + rng.uniform(-0.45, 0.5) * fall) * (1 - fall.clip(0, 1) ** 6) ** 0.4
    across = _X - rng.normal(0, 0.12) * fall**2 + 0.025 * strands
    covered = _oval(radius, 0.56) | (
        (_Y > 0) & (np.abs(across) < half_width) & (fall < 0.95 + 0.1 * strands)
    )
    if rng.random() < 0.25:
        covered &= (_Y < -0.25) | (np.abs(_X - rng.normal(0, 0.12)) > 0.28)
    sheen = rng.uniform(0, 0.7) * np.exp(-(((_Y + rng.uniform(0.1, 0.35)) / 0.15) ** 2))
    light = (1 + rng.uniform(0.05, 0.25) * strands + sheen) * _roundness(1.3 * radius, rng)
    light *= 1 + rng.uniform(-0.2, 0.4) * np.tanh(_Y)
    return covered, light, np.array(HAIR[rng.integers(len(HAIR))]) * rng.uniform(0.7, 1.2)


def _hood(rng: Generator) -> Drawing:
    """A hood or a headscarf, which widens into the shoulders."""
    radius = rng.uniform(0.44, 0.58)
    covered = _oval(radius, rng.uniform(0.58, 0.7)) | _oval(radius * rng.uniform(1, 1.5), 0.4, 0.5)
    if rng.random() < 0.4:
        covered &= ~_oval(0.27, 0.33, 0.08)
    return covered, (1 + 0.13 * _noise(7, 9, rng)) * _roundness(1.3 * radius, rng), _cloth(rng)


def _hat(rng: Generator) -> Drawing:
    rim = rng.uniform(-0.25, 0.05)
    crown = _oval(rng.uniform(0.38, 0.48), rng.uniform(0.4, 0.6), rim) & (rim > _Y)
    covered = crown | _oval(rng.uniform(0.42, 0.9), rng.uniform(0.06, 0.35), rim)
    light = (1 + 0.06 * _noise(9, 9, rng)) * _roundness(0.9, rng) * np.where(crown, 1, 0.8)
    return covered, light, _cloth(rng)


def _umbrella(rng: Generator) -> Drawing:
    radius, rim = rng.uniform(1.3, 2.1), rng.uniform(-0.3, 0.4)
    height = rng.uniform(0.45, 0.7) * radius
    covered = (_oval(radius, height, rim) & (rim > _Y)) | _oval(radius, 0.15 * radius, rim)
    panels = np.floor(np.arctan2(_X, _Y - rim + 0.8 * height) * 8 / (2 * np.pi)) % 2
    return covered, (1 - rng.uniform(0.05, 0.4) * panels) * _roundness(radius, rng), _cloth(rng)


def _oval(half_width: float, half_height: float, y: float = 0) -> np.ndarray:
    return (_X / half_width) ** 2 + ((_Y - y) / half_height) ** 2 < 1


def _noise(rows: int | np.integer, columns: int, rng: Generator) -> np.ndarray:
    coarse = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(coarse, (CANVAS_PX, CANVAS_PX), interpolation=cv2.INTER_CUBIC)


def _roundness(radius: float, rng: Generator) -> np.ndarray:
    """Light from one side, on something round."""
    return 1.1 - rng.uniform(0.1, 0.5) * ((_X / radius - rng.uniform(-0.6, 0.6)) ** 2).clip(0, 1.5)


def _cloth(rng: Generator) -> np.ndarray:
    return (240 * rng.random() ** 1.7 + rng.normal(0, rng.choice([4, 20, 60]), 3)).clip(12, 245)


def _paste(
    picture: Picture, drawing: Drawing, x: float, y: float, size: float, rng: Generator
) -> None:
    covered, light, colour = drawing
    scale, reach = size / UNIT_PX, int(size * CANVAS_PX / UNIT_PX / 2)
    left, top = max(0, int(x) - reach), max(0, int(y) - reach)
    area = picture[top : int(y) + reach, left : int(x) + reach]
    layers = np.dstack([covered, light]).astype(np.float32)
    layers = cv2.GaussianBlur(layers, (0, 0), max(0.6, 0.5 / scale))
    middle = (CANVAS_PX - 1) / 2
    matrix = cv2.getRotationMatrix2D((middle, middle), rng.normal(0, 7), float(scale))
    matrix[:, 2] += (x - 0.5 - left - middle, y - 0.5 - top - middle)
    alpha, light = np.split(cv2.warpAffine(layers, matrix, area.shape[1::-1]), 2, 2)
    exposure = np.clip(area.mean() / 100, 0.4, 1.1)
    area[:] = (area + alpha * (light * (colour * exposure).astype(np.float32) - area)).clip(0, 255)
