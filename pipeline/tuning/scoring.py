"""A model's error on labelled pictures. The page, `eval` and fine-tuning all measure it here."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ehnet.data.example import Example
from ehnet.images import Picture, read_image
from pipeline.config.floor import apply
from pipeline.tuning.stills import StillView

PointFinder = Callable[[Picture], np.ndarray]
"""Returns the heads (N, 2) in an upright picture."""


class Comparison(NamedTuple):
    """The heads that a model found and those that are labelled, outside the areas left out."""

    found: np.ndarray
    labelled: np.ndarray

    @property
    def error(self) -> int:
        return len(self.found) - len(self.labelled)


def find_heads(find: PointFinder, picture: Picture, view: StillView) -> np.ndarray:
    """Counts the upright picture, and returns the heads in pixels of the picture as it was sent."""
    size = (picture.shape[1], picture.shape[0])
    upright = find(view.orientation.upright(picture)).reshape(-1, 2)
    return view.outside(apply(np.linalg.inv(view.orientation.matrix(size)), upright), size)


def compare(find: PointFinder, example: Example, view: StillView) -> Comparison:
    picture = read_image(example.image)
    labelled = view.outside(example.points, (picture.shape[1], picture.shape[0]))
    return Comparison(find_heads(find, picture, view), labelled)
