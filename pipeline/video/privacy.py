"""Hides and blurs parts of every picture that leaves the process, after it has been counted."""

from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ehnet.images import Picture
from pipeline.analysis.result import FrameResult
from pipeline.capture.pixels import Pixels, Size
from pipeline.capture.protocol import split_planes
from pipeline.config.camera import Camera

HIDDEN_GREY = (40, 40, 40)
HIDDEN_LUMA, NO_COLOUR = 51, 128
"""The same grey in YUV, whose black is 16."""
BLOCKS_A_HEAD = 6
"""A face cannot be made out from so few blocks, however near the camera it is."""

Offset = tuple[float, float] | None


def hidden(pixels: Pixels, camera: Camera, offset: Offset) -> Pixels:
    """Returns a copy without the hidden areas. Shrinking or blurring first would smear them."""
    copy = pixels.copy()
    luma = HIDDEN_GREY[0] if pixels.colours.is_full_range else HIDDEN_LUMA
    y, *chroma = split_planes(copy.planes)
    _fill(y, pixels.size, (luma,), camera, offset)
    for plane in chroma:
        _fill(plane, np.divide(pixels.size, 2), (NO_COLOUR,), camera, offset)
    return copy


def hide(picture: Picture, camera: Camera, offset: Offset) -> None:
    """Paints over the hidden areas of an RGB picture."""
    _fill(picture, picture.shape[1::-1], HIDDEN_GREY, camera, offset)


def _fill(
    image: np.ndarray, size: ArrayLike, colour: tuple[int, ...], camera: Camera, offset: Offset
) -> None:
    """A hidden area follows a swaying camera. If the camera has moved, it could be anywhere."""
    if offset is None:
        if camera.hide:
            image[:] = colour
        return
    for polygon, shift in product(camera.hide, {(0.0, 0.0), offset}):
        corners = np.rint(np.multiply(np.add(polygon, shift), size)).astype(np.int32)
        cv2.fillPoly(image, [corners], colour)
        # A sample of colour spans two pixels, and may lie across the edge.
        cv2.polylines(image, [corners], True, colour, 2)


def blurred(pixels: Pixels, result: FrameResult, source_size: Size) -> Pixels:
    """Returns a copy with a mosaic wherever people may be. `pixels` may have been shrunk."""
    copy = pixels.copy()
    largest_head_px = result.detected.size_px.max(initial=0)
    block = max(8, max(source_size) // 64, round(largest_head_px / BLOCKS_A_HEAD))
    coarse = [max(1, side // block) for side in source_size]
    mask = np.ones((1, 1), bool) if result.blur_mask is None else result.blur_mask
    for number, plane in enumerate(split_planes(copy.planes)):
        # Exact halving is quick, and leaves little for the slow averaging.
        halvings = max(0, int(np.log2(plane.shape[1] / coarse[0])) - 1)
        mosaic = cv2.resize(pixels.halved(number, halvings), coarse, interpolation=cv2.INTER_AREA)
        cv2.copyTo(
            _enlarged(mosaic, plane.shape), _enlarged(mask.view(np.uint8), plane.shape), plane
        )
    return copy


def _enlarged(small: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Repeats whole rows, which is several times as quick as having OpenCV look up each pixel."""
    wide = cv2.resize(small, (shape[1], len(small)), interpolation=cv2.INTER_NEAREST)
    return wide[np.arange(shape[0]) * len(small) // shape[0]]
