"""Compressed copies of frames, for alert clips and for the dashboard."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from ehnet.images import Picture
from pipeline.analysis.result import FrameResult
from pipeline.capture.pixels import Pixels, Size
from pipeline.capture.protocol import Colours
from pipeline.config.camera import Camera
from pipeline.video.held_frame import HeldFrame

SNAPSHOT_PX = 960
QUALITY = 82


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A small copy of a frame, already hidden and blurred for privacy, with its result.

    Nearly all are thrown away unseen, so none is converted to RGB before it is needed.
    """

    planes: bytes
    """Its Y, U and V, one above the other, as a grey JPEG."""
    size: Size
    colours: Colours
    result: FrameResult
    camera: Camera

    @classmethod
    def of(cls, frame: HeldFrame) -> "Snapshot":
        pixels, result = frame.pixels(SNAPSHOT_PX)
        planes = _encode(pixels.planes, QUALITY)
        return cls(
            planes, pixels.size, pixels.colours, replace(result, blur_mask=None), frame.camera
        )

    def decode(self) -> Picture:
        planes = cv2.imdecode(np.frombuffer(self.planes, np.uint8), cv2.IMREAD_GRAYSCALE)
        return Pixels(np.asarray(planes, np.uint8), self.size, self.colours).to_rgb()


def to_jpeg(picture: Picture, quality: int = QUALITY) -> bytes:
    return _encode(cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), quality)


def _encode(image: np.ndarray, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
