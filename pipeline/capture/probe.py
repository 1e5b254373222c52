"""One picture from each camera, to try them out."""

import time
from dataclasses import replace

from pipeline.capture.feed import Feed, job_for
from pipeline.config.camera import Camera
from pipeline.result import Frame

PATIENCE_S = 15


def probe(name: str, camera: Camera) -> tuple[int, int] | str:
    """The size of the camera's picture, or why there is none."""
    feed = Feed(name, replace(job_for(camera), slots=1))
    deadline = time.monotonic() + PATIENCE_S
    try:
        while feed.connection and time.monotonic() < deadline:
            feed.connection.poll(0.5)
            for delivery in feed.receive():
                return delivery.size if isinstance(delivery, Frame) else str(delivery.reason)
        return f"no picture within {PATIENCE_S} s"
    finally:
        feed.close()
