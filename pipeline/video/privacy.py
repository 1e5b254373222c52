"""Hides and blurs parts of every picture that leaves the process, after it has been counted."""

from itertools import product

import cv2
import numpy as np

from ehnet.images import Picture
from pipeline.analysis.result import FrameResult
from pipeline.config.camera import Camera

HIDDEN_GREY = (40, 40, 40)


def protect(picture: Picture, camera: Camera, result: FrameResult) -> None:
    """Changes `picture` in place. It must be at the source's size."""
    (height, width), heads = picture.shape[:2], result.detected
    # Hiding comes first, so that the blur cannot smear a hidden area past its edge.
    _hide(picture, camera, result.offset)
    if camera.blur_heads and heads.count:
        block = max(8, max(width, height) // 64)
        coarse = (max(1, width // block), max(1, height // block))
        mosaic = cv2.resize(picture, coarse, interpolation=cv2.INTER_AREA)
        mosaic = cv2.resize(mosaic, (width, height), interpolation=cv2.INTER_NEAREST)
        mask = np.zeros((height, width), np.uint8)
        radii = (0.6 * heads.spacing_px).clip(block).astype(int).tolist()
        for centre, radius in zip(heads.points.astype(int).tolist(), radii, strict=True):
            cv2.circle(mask, centre, radius, 1, -1)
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
