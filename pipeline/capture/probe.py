"""Tries out a camera by fetching one picture from it."""

import time
from dataclasses import replace

from pipeline.capture.frame import Frame
from pipeline.capture.process import CaptureProcess, capture_config
from pipeline.capture.protocol import NO_KEY_FRAME_S, NO_PICTURE, TIMEOUT_S
from pipeline.config.camera import Camera

PROBE_TIMEOUT_S = NO_KEY_FRAME_S + 2 * TIMEOUT_S


def offered_streams(camera: Camera) -> list[str]:
    """Returns a line for each stream of an ONVIF camera. `probe` says why there may be none."""
    if camera.source.kind != "onvif":
        return []
    from pipeline.capture.errors import SOURCE_ERRORS
    from pipeline.capture.onvif import list_streams

    try:
        return list_streams(camera.source.location)
    except SOURCE_ERRORS:
        return []


def probe(name: str, camera: Camera) -> tuple[int, int] | str:
    """Returns the size of the camera's picture, or the reason why there is none."""
    process = CaptureProcess(name, replace(capture_config(camera), slots=1))
    deadline = time.monotonic() + PROBE_TIMEOUT_S
    try:
        while process.connection and time.monotonic() < deadline:
            process.connection.poll(0.5)
            for event in process.receive():
                if isinstance(event, Frame):
                    return event.size
                # A camera that is connected may only be between two key frames.
                if event.reason != NO_PICTURE:
                    return "\n".join(filter(None, (event.reason, event.traceback)))
        return NO_PICTURE
    finally:
        process.close()
