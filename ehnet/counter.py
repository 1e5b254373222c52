"""A picture in, heads out."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from ehnet.anchors import Floats
from ehnet.engines import Engine
from ehnet.errors import InputError
from ehnet.images import Picture, read_image, to_picture
from ehnet.pyramid import scan_levels


@dataclass(frozen=True, eq=False)
class Heads:
    points: Floats
    """(N, 2): x and y in pixels of the upright picture, the surest first."""
    scores: Floats
    """(N,): confidences from 0 to 1."""
    spacing_px: Floats
    """(N,): the network's estimate of the distance to the next head, from 2 to 118."""

    def where(self, keep: np.ndarray) -> "Heads":
        return Heads(self.points[keep], self.scores[keep], self.spacing_px[keep])

    @property
    def count(self) -> int:
        return len(self.points)


class Counter:
    """Safe to call from several threads at once."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.concurrency = engine.concurrency

    def __call__(self, image: str | Path | Image.Image | Picture) -> Heads:
        """`image` is a path, a Pillow image, or an array of RGB, RGBA or grey bytes."""
        picture = _as_picture(image)
        rows = self.candidates(picture)
        rows = rows[rows[:, 2] > self.engine.threshold]
        rows = rows[np.argsort(-rows[:, 2])]
        limit = np.array(picture.shape[1::-1], np.float32) - np.float32(0.1)
        return Heads(rows[:, :2].clip(0, limit), rows[:, 2], rows[:, 3])

    def candidates(self, picture: Picture) -> Floats:
        return scan_levels(picture, self.engine)


def _as_picture(image: str | Path | Image.Image | Picture) -> Picture:
    if isinstance(image, str | Path):
        return read_image(image)
    if isinstance(image, Image.Image):
        return to_picture(image)
    array = np.asarray(image)
    if array.dtype != np.uint8 or array.shape[2:] not in [(), (3,), (4,)] or array.ndim < 2:
        raise InputError(
            f"a picture must be uint8 of shape (height, width, 3), not {array.dtype} {array.shape}"
        )
    if not array.size:
        raise InputError("the picture has no pixels")
    return array[..., :3] if array.ndim == 3 else np.dstack([array] * 3)
