"""Small JPEG copies of frames, for the dashboard and for alert clips."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ehnet.images import Picture
from pipeline.analysis.result import FrameResult
from pipeline.config.camera import Camera


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A frame as a JPEG, already hidden and blurred for privacy, with its result."""

    jpeg: bytes
    result: FrameResult
    camera: Camera

    def decode(self) -> Picture:
        picture = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
        return np.asarray(picture, np.uint8)


def to_jpeg(picture: Picture, quality: int = 82) -> bytes:
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def shrink(picture: Picture, result: FrameResult, longest_px: int) -> tuple[Picture, FrameResult]:
    """Returns a copy of the picture that is at most this large, and the result scaled to it."""
    scale = min(1, longest_px / max(picture.shape))
    method = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
    size = [max(1, round(side * scale)) for side in picture.shape[1::-1]]
    smaller = np.asarray(cv2.resize(picture, size, interpolation=method), np.uint8)
    heads = result.heads
    # A little less than the scale, so that no point is rounded to outside the picture.
    scaled = replace(heads, points=heads.points * np.float32(scale * 0.9999))
    return smaller, replace(result, heads=scaled)
