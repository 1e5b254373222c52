"""Counts each frame as a still, for a model that gives no head sizes to fit a view by."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ehnet.counter import Counter, Heads
from ehnet.images import Picture
from pipeline.capture.frame import Frame
from pipeline.config.camera import Camera
from pipeline.config.orientation import Orientation
from pipeline.inference.view_counter import POSSIBLE_HEAD, Fit, Job, Seen, in_source_pixels

HeadFinder = Callable[[Picture], Heads]
"""An `ehnet` counter, or any other function that finds the heads in an RGB picture."""


class WholeView:
    """A `ViewCounter` that turns and stretches a picture only as the camera's settings say."""

    fit: Fit | None = None
    is_sure = True

    def __init__(self, camera: Camera, find_heads: HeadFinder) -> None:
        self._camera, self._find_heads = camera, find_heads

    def may_start(self, frame: Frame) -> bool:
        return True

    def start(self, frame: Frame) -> Job[Callable[[], Seen]]:
        yield from ()
        orientation = Orientation.given(self._camera.rotate, self._camera.aspect, frame.size)
        picture, threshold = orientation.upright(frame.pixels.to_rgb()), -np.inf
        if isinstance(counter := self._find_heads, Counter):
            threshold = counter.engine.threshold
            possible = counter(picture, threshold=min(POSSIBLE_HEAD, threshold))
        else:
            possible = counter(picture)
        if orientation != Orientation():
            to_source = np.linalg.inv(orientation.matrix(frame.size))
            points = in_source_pixels(possible.points, to_source, frame.size)
            possible = replace(possible, points=points)
        seen = Seen(possible.where(possible.scores > threshold), possible, orientation)
        return lambda: seen

    def describe(self) -> list[str]:
        return ["The view is not fitted, because this model gives no head sizes."]
