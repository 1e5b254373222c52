"""When a recording began, and how long it is."""

import contextlib
from dataclasses import replace
from datetime import datetime, tzinfo
from pathlib import Path

from pipeline.capture.process import capture_config
from pipeline.capture.recording_names import time_in_name
from pipeline.capture.segments import Folder, creation_time, measure
from pipeline.config.camera import Camera
from pipeline.config.local_time import at_site, machine_timezone


def recording_start(camera: Camera, timezone: tzinfo | None = None) -> datetime | None:
    """Returns `starts_at`, the time in the file's name, its container's creation time, or None.

    For a folder, that is its first segment's. A time with no offset is in `timezone`, which is the
    machine's unless it is given.
    """
    timezone, source = timezone or machine_timezone(), camera.source
    if camera.starts_at:
        return at_site(camera.starts_at, timezone)
    config, path = replace(capture_config(camera), timezone=timezone), Path(source.location)
    # The capture process meets the same error, and reports it as this camera's alone.
    with contextlib.suppress(Exception):
        if source.is_folder:
            return Folder(config).start()
        # A link may have a telling name, and so may the file that it leads to.
        linked = time_in_name(path.with_name(Path(source.shown).name), timezone)
        return linked or time_in_name(path, timezone) or creation_time(config)
    return None


def recording_length_s(camera: Camera) -> float:
    """Returns the seconds from a recording's start to its end, or 0 if it cannot be read."""
    config = capture_config(camera)
    with contextlib.suppress(Exception):
        if config.is_folder:
            folder = Folder(config)
            return folder.end_s(folder.segments())
        return measure(config)[1]
    return 0
