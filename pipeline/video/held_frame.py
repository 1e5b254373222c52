"""A frame that is kept for showing."""

from dataclasses import replace

import numpy as np

from ehnet.images import Picture
from pipeline.analysis.result import FrameResult
from pipeline.capture.pixels import Pixels
from pipeline.config.camera import Camera
from pipeline.video.privacy import blurred, hidden


class HeldFrame:
    """Holds a copy of a frame's YUV, and gives out only pictures that are hidden and blurred.

    Nothing is converted until a picture is asked for, and then only at the size that is wanted. Any
    thread may ask.
    """

    def __init__(self, pixels: Pixels, result: FrameResult, camera: Camera) -> None:
        self._pixels = hidden(pixels, camera, result.offset)
        self.result, self.camera, self.size = result, camera, pixels.size

    def picture(self, longest_px: int | None = None) -> tuple[Picture, FrameResult]:
        """Returns a new picture, at most this large, and the result with its heads scaled to it."""
        pixels, result = self.pixels(longest_px)
        return pixels.to_rgb(), result

    def pixels(self, longest_px: int | None = None) -> tuple[Pixels, FrameResult]:
        """The same in YUV, which must not be changed."""
        pixels, result = self._pixels, self.result
        if longest_px and longest_px < max(self.size):
            pixels = pixels.shrunk(longest_px)
            # A little less than the scale, so that no point is rounded to outside the picture.
            scale = (0.9999 * np.divide(pixels.size, self.size)).astype(np.float32)
            result = replace(
                result, heads=replace(result.heads, points=result.heads.points * scale)
            )
        if self.camera.blur_heads:
            pixels = blurred(pixels, self.result, self.size)
        return pixels, result
