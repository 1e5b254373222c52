"""Hides and blurs parts of every picture that leaves the process, after it has been counted."""

from itertools import product

import cv2
import numpy as np

from ehnet.images import Picture
from pipeline.analysis.result import FrameResult
from pipeline.config.camera import Camera

HIDDEN_GREY = (40, 40, 40)
BLOCKS_A_HEAD = 6
"""A face cannot be made out from so few blocks, however near the camera it is."""


def protect(picture: Picture, camera: Camera, result: FrameResult) -> None:
    """Changes `picture` in place. It must be at the source's size."""
    # Hiding comes first, so that the blur cannot smear a hidden area past its edge.
    _hide(picture, camera, result.offset)
    if camera.blur_heads:
        _pixelate(picture, result)


def _pixelate(picture: Picture, result: FrameResult) -> None:
    height, width = picture.shape[:2]
    largest_head_px = result.detected.size_px.max(initial=0)
    block = max(8, max(width, height) // 64, round(largest_head_px / BLOCKS_A_HEAD))
    coarse = (max(1, width // block), max(1, height // block))
    mosaic = cv2.resize(picture, coarse, interpolation=cv2.INTER_AREA)
    mask = np.ones((1, 1), bool) if result.blur_mask is None else result.blur_mask
    mosaic, mask = (
        cv2.resize(small, (width, height), interpolation=cv2.INTER_NEAREST)
        for small in (mosaic, mask.view(np.uint8))
    )
    cv2.copyTo(mosaic, mask, picture)


def _hide(picture: Picture, camera: Camera, offset: tuple[float, float] | None) -> None:
    """A hidden area follows a swaying camera. If the camera has moved, it could be anywhere."""
    if offset is None:
        if camera.hide:
            picture[:] = HIDDEN_GREY
        return
    for polygon, shift in product(camera.hide, {(0.0, 0.0), offset}):
        corners = np.rint(np.add(polygon, shift) * picture.shape[1::-1]).astype(np.int32)
        cv2.fillPoly(picture, [corners], HIDDEN_GREY)
