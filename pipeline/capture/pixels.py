"""A frame's pixels as the camera coded them, from which only what is needed becomes RGB."""

from functools import cached_property

import av
import cv2
import numpy as np

from ehnet.images import Picture
from pipeline.capture.protocol import Colours, split_planes

Size = tuple[int, int]


class Pixels:
    """A picture in YUV 4:2:0. Its methods are safe to call from several threads.

    `planes` is (3/2 height, width), as in I420. A picture with an odd side is padded by one pixel,
    which `size` leaves out.
    """

    def __init__(self, planes: np.ndarray, size: Size, colours: Colours) -> None:
        self.planes, self.size, self.colours = planes, size, colours
        self._halvings = {(n, 0): plane for n, plane in enumerate(split_planes(planes))}

    @classmethod
    def of(cls, picture: Picture) -> "Pixels":
        height, width = picture.shape[:2]
        even = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        return cls(cv2.cvtColor(even, cv2.COLOR_RGB2YUV_I420), (width, height), Colours())

    def copy(self) -> "Pixels":
        return Pixels(self.planes.copy(), self.size, self.colours)

    @cached_property
    def luma(self) -> np.ndarray:
        return self._halvings[0, 0][: self.size[1], : self.size[0]]

    def halved(self, plane: int, times: int) -> np.ndarray:
        """Returns Y (0), U (1) or V (2), halved that many times. Each is worked out once."""
        if (plane, times) not in self._halvings:
            larger = self.halved(plane, times - 1)
            height, width = (max(1, side // 2) for side in larger.shape)
            # OpenCV halves exactly much more quickly than it shrinks by any other factor.
            even = larger[: 2 * height, : 2 * width]
            self._halvings[plane, times] = cv2.resize(even, (width, height))
        return self._halvings[plane, times]

    def sample(self, points: np.ndarray) -> np.ndarray:
        """Returns the Y, U and V (..., 3) at each x and y (..., 2), or at the nearest edge."""
        x, y = np.moveaxis(points.clip(0, np.subtract(self.size, 1)).astype(int), -1, 0)
        luma, *chroma = split_planes(self.planes)
        return np.stack([luma[y, x], *(plane[y // 2, x // 2] for plane in chroma)], -1)

    def to_rgb(self) -> Picture:
        """Returns a new picture at full size."""
        frame = av.VideoFrame.from_numpy_buffer(self.planes, "yuv420p")
        frame.colorspace, frame.color_range = self.colours
        rgb = frame.reformat(format="rgb24", threads=1).to_ndarray()
        return np.ascontiguousarray(rgb[: self.size[1], : self.size[0]], np.uint8)

    def shrunk(self, longest_px: int) -> "Pixels":
        """Returns a copy that is at most this large, without converting anything."""
        scale = longest_px / max(self.size)
        if scale >= 1:
            return self.copy()
        width, height = (max(2, int(side * scale / 2 + 1e-6) * 2) for side in self.size)
        planes = np.empty((height * 3 // 2, width), np.uint8)
        for n, target in enumerate(split_planes(planes)):
            cv2.resize(self.halved(n, int(-np.log2(scale))), target.shape[::-1], target)
        return Pixels(planes, (width, height), self.colours)
