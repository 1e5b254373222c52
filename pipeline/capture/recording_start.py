"""When a recording began."""

import contextlib
import re
from datetime import UTC, datetime
from pathlib import Path

import av

from pipeline.capture.opening import SourceError, open_video
from pipeline.capture.process import capture_config
from pipeline.config.camera import Camera

_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_.T ]?(\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)(Z?)"
)


def recording_start(camera: Camera) -> datetime | None:
    """Returns the time in a file's name, or else its container's creation time, or else None."""
    return _from_name(Path(camera.source.shown).stem) or _from_container(camera)


def _from_name(name: str) -> datetime | None:
    """Reads names such as `ch01_20261231_224000`. The time is local unless it ends in Z."""
    for *numbers, zulu in _IN_NAME.findall(name):
        with contextlib.suppress(ValueError):
            moment = datetime.strptime("".join(numbers), "%Y%m%d%H%M%S")
            return moment.replace(tzinfo=UTC) if zulu else moment.astimezone()
    return None


def _from_container(camera: Camera) -> datetime | None:
    try:
        with open_video(capture_config(camera)) as stream:
            text = stream.container.metadata.get("creation_time", "")
        return datetime.fromisoformat(text).astimezone()
    except (av.FFmpegError, OSError, SourceError, ValueError):
        # Counting the file reports why it cannot be opened.
        return None
