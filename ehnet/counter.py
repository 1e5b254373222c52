"""A picture in, heads out."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import overload

import numpy as np
from PIL import Image

from ehnet.anchors import CONFIDENCE, DENSITY_PX, MIN_CONFIDENCE, SIZE, SPACING, Floats
from ehnet.density import spread_points
from ehnet.engines import Engine
from ehnet.errors import InputError
from ehnet.images import Picture, read_image, to_picture

Source = str | Path | Image.Image | Picture
"""A path, a Pillow image, or an array of RGB, RGBA or grey bytes."""


@dataclass(frozen=True, eq=False)
class Heads:
    """The heads that were found in one picture."""

    points: Floats
    """(N, 2): x and y in pixels of the upright picture, the surest first."""
    scores: Floats
    """(N,): confidences from 0 to 1."""
    spacing_px: Floats
    """(N,): the network's estimate of the distance to the next head."""
    size_px: Floats
    """(N,): each head's height. For weights that have not learnt sizes, it is the spacing."""

    def where(self, keep: np.ndarray) -> "Heads":
        return Heads(
            self.points[keep], self.scores[keep], self.spacing_px[keep], self.size_px[keep]
        )

    @property
    def count(self) -> int:
        return len(self.points)


class Counter:
    """Finds the heads in pictures of any size. It is safe to call from several threads at once."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.concurrency = engine.concurrency

    @overload
    def __call__(self, image: Source, *, threshold: float | None = None) -> Heads: ...
    @overload
    def __call__(
        self, image: list[Source] | tuple[Source, ...], *, threshold: float | None = None
    ) -> list[Heads]: ...
    def __call__(
        self, image: Source | Sequence[Source], *, threshold: float | None = None
    ) -> Heads | list[Heads]:
        """The heads in a picture, or in each of a list. `threshold` replaces the weights' own."""
        if isinstance(image, list | tuple):
            with ThreadPoolExecutor(self.concurrency) as pool:
                return list(pool.map(partial(self, threshold=threshold), image))
        if threshold is None:
            threshold = self.engine.threshold
        elif not MIN_CONFIDENCE <= threshold <= 1:
            raise InputError(f"the threshold must be from {MIN_CONFIDENCE} to 1, not {threshold}")
        picture = _as_picture(image)
        rows = self.candidates(picture)
        rows = rows[rows[:, CONFIDENCE] > threshold]
        rows = rows[np.argsort(-rows[:, CONFIDENCE])]
        limit = np.array(picture.shape[1::-1], np.float32) - np.float32(0.1)
        size_px = rows[:, SIZE if self.engine.has_sizes else SPACING]
        return Heads(rows[:, :2].clip(0, limit), rows[:, CONFIDENCE], rows[:, SPACING], size_px)

    def density_map(self, image: Source, *, threshold: float | None = None) -> Floats:
        """The people in each 8 x 8 px cell, (height / 8, width / 8). It sums to the count."""
        picture = _as_picture(image)
        heads, size = self(picture, threshold=threshold), (picture.shape[1], picture.shape[0])
        weights = np.ones(heads.count, np.float32)
        return spread_points(heads.points, weights, heads.size_px * 0.5, size, DENSITY_PX)

    def candidates(self, picture: Picture) -> Floats:
        """Rows as in `ehnet.anchors`, before the threshold."""
        # Imported here, so that a program that only handles `Heads` loads neither OpenCV nor SciPy.
        from ehnet.pyramid import scan_levels
        from ehnet.scales import scan_scales

        return (scan_scales if self.engine.has_sizes else scan_levels)(picture, self.engine)


def _as_picture(image: object) -> Picture:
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
