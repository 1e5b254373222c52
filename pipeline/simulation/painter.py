"""Draws simulated people as a camera would see them."""

from collections.abc import Iterator

import cv2
import numpy as np

from ehnet.anchors import Floats
from ehnet.images import Picture
from pipeline.simulation.camera import Camera
from pipeline.simulation.crowd import People

WARDROBE = 1009
HEAD_RADIUS_M = 0.105
VISIBLE_SHARE = 0.4
HAIR_COLOUR = 3
"""The index of the hair's colour. Only the face comes after it."""
SUBPIXEL_BITS = 3
SKIN = [(236, 196, 168), (214, 164, 128), (176, 122, 88), (112, 74, 52)]
HAIR = [(22, 18, 18), (34, 26, 22), (62, 42, 28), (112, 82, 46), (150, 148, 146)]


class Painter:
    """Draws a floor and the people on it, as one camera sees them."""

    def __init__(self, camera: Camera, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.camera = camera
        self.background = _paving(camera, rng)
        self.height_m = rng.uniform(1.5, 1.9, WARDROBE)
        shirts = rng.uniform(25, 215, (WARDROBE, 1)) + rng.normal(0, 32, (WARDROBE, 3))
        trousers = rng.uniform(20, 80, (WARDROBE, 1)) * (0.9, 1, 1.25)
        skin, hair = (rng.choice(tones, WARDROBE) for tones in (SKIN, HAIR))
        self.colours = np.stack([trousers, shirts * 0.72, shirts, hair, skin], 1).clip(0, 255)
        self.faces_camera = rng.random(WARDROBE) < 0.65

    def heads(self, people: People) -> Floats:
        """The middle of each head that is in the picture, even if hidden, (N, 2) in pixels."""
        heads, is_inside = self._heads(people)
        return heads[is_inside, :2]

    def visible_heads(self, people: People) -> Floats:
        """The heads that someone labelling the picture would mark, (N, 3): x, y and height."""
        heads, is_inside = self._heads(people)
        owners = np.zeros(self.camera.size[::-1], np.float32)
        for person, colour, start, end, width in self._strokes(people):
            owner = int(person) + 1 if colour >= HAIR_COLOUR else 0
            cv2.line(owners, start, end, owner, width, cv2.LINE_8, SUBPIXEL_BITS)
        shown_px = np.bincount(owners.astype(int).ravel(), minlength=len(heads) + 1)[1:]
        return heads[is_inside & (shown_px > VISIBLE_SHARE * np.pi / 4 * heads[:, 2] ** 2)]

    def paint(self, people: People) -> Picture:
        picture, colours = self.background.copy(), self.colours[people.ids % WARDROBE].tolist()
        for person, colour, start, end, width in self._strokes(people):
            cv2.line(picture, start, end, colours[person][colour], width, cv2.LINE_8, SUBPIXEL_BITS)
        return np.asarray(cv2.GaussianBlur(picture, (3, 3), 0.7), np.uint8)

    def _heads(self, people: People) -> tuple[Floats, np.ndarray]:
        """Everyone's head as x, y and height in pixels, and whether it is in the picture."""
        z = self.height_m[people.ids % WARDROBE] - HEAD_RADIUS_M
        heads = self.camera.project(people.floor, z) * (1, 1, 2.2 * HEAD_RADIUS_M)
        is_inside = ((heads[:, :2] >= 0) & (heads[:, :2] < self.camera.size)).all(1)
        return heads.astype(np.float32), is_inside

    def _strokes(self, people: People) -> Iterator[tuple[int, int, list[int], list[int], int]]:
        """From back to front: each line's person, colour index, two ends and width."""
        who = people.ids % WARDROBE
        tall, floor, stride = self.height_m[who], people.floor, people.stride
        side, head = np.array([0.1, 0]), tall - HEAD_RADIUS_M
        # Each stroke: the colour's index, its width in metres, and its two ends.
        strokes = [
            (0, 0.15, (floor - side + stride, 0.05), (floor - side, 0.5 * tall)),
            (0, 0.15, (floor + side - stride, 0.05), (floor + side, 0.5 * tall)),
            (1, 0.11, (floor - 2.3 * side - stride, 0.5 * tall), (floor - 1.7 * side, 0.8 * tall)),
            (1, 0.11, (floor + 2.3 * side + stride, 0.5 * tall), (floor + 1.7 * side, 0.8 * tall)),
            (2, 0.35, (floor, 0.57 * tall), (floor, 0.74 * tall)),
            (2, 0.14, (floor - 1.4 * side, 0.8 * tall), (floor + 1.4 * side, 0.8 * tall)),
            (HAIR_COLOUR, 2 * HEAD_RADIUS_M, (floor, head), (floor, head + 0.02)),
            (4, 0.14, (floor - (0, 0.03), head - 0.05), (floor - (0, 0.03), head - 0.02)),
        ]
        ends = np.array([[self.camera.project(*end) for end in s[2:]] for s in strokes])
        widths = np.rint(ends[:, 1, :, 2] * [[s[1]] for s in strokes]).clip(1, 500).astype(int)
        pixels = np.rint((ends[..., :2] - 0.5) * 2**SUBPIXEL_BITS).astype(int)
        low, high = ends[..., :2].min((0, 1)), ends[..., :2].max((0, 1))
        seen = np.flatnonzero(((high > -30) & (low < np.add(self.camera.size, 30))).all(1))
        for person in seen[np.argsort(-np.hypot(*floor[seen].T))]:
            parts = zip(strokes, pixels[:, :, person].tolist(), widths[:, person], strict=True)
            for (colour, *_), (start, end), width in parts:
                if colour <= HAIR_COLOUR or self.faces_camera[who[person]]:
                    yield person, colour, start, end, width


def _paving(camera: Camera, rng: np.random.Generator) -> Picture:
    pixels = np.stack(np.meshgrid(*(np.arange(side) + 0.5 for side in camera.size)), -1)
    slab, within = np.divmod(camera.floor_at(pixels) / rng.uniform(0.6, 1.4), 1)
    column, row = np.moveaxis(slab.astype(int) % 64, -1, 0)
    shade = rng.normal(1, 0.03, (64, 64))[row, column] * np.where((within < 0.03).any(-1), 0.84, 1)
    stone = rng.uniform(120, 190) + rng.normal(0, 4, 3)
    return (shade[..., None] * stone).clip(0, 255).astype(np.uint8)
