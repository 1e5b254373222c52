"""When a recording began."""

import contextlib
import re
from datetime import UTC, datetime, tzinfo
from pathlib import Path

import av

from pipeline.capture.opening import SourceError, open_video
from pipeline.capture.process import capture_config
from pipeline.config.camera import Camera
from pipeline.config.local_time import at_site, machine_timezone, parse_time

_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_.T ]?(\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)(Z?)"
)


def recording_start(camera: Camera, timezone: tzinfo | None = None) -> datetime | None:
    """Returns `starts_at`, the time in the file's name, its container's creation time, or None.

    A time with no offset is in `timezone`, which is the machine's unless it is given.
    """
    timezone = timezone or machine_timezone()
    start = camera.starts_at or _from_name(Path(camera.source.shown).stem)
    return at_site(start, timezone) if start else _from_container(camera, timezone)


def _from_name(name: str) -> datetime | None:
    """Reads names such as `ch01_20261231_224000`. The time has no offset unless it ends in Z."""
    for *numbers, zulu in _IN_NAME.findall(name):
        with contextlib.suppress(ValueError):
            moment = parse_time("{}-{}-{} {}:{}:{}".format(*numbers))
            return moment.replace(tzinfo=UTC) if zulu else moment
    return None


def _from_container(camera: Camera, timezone: tzinfo) -> datetime | None:
    try:
        with open_video(capture_config(camera)) as stream:
            text = stream.container.metadata.get("creation_time", "")
        return at_site(parse_time(text), timezone).astimezone(timezone)
    except (av.FFmpegError, OSError, SourceError, ValueError):
        # Counting the file reports why it cannot be opened.
        return None
