"""The part of `crowdwatch count` that deals with videos."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path

from ehnet.errors import InputError
from pipeline.capture.errors import SourceError
from pipeline.capture.process import capture_config
from pipeline.capture.segments import Folder
from pipeline.cli.count_rows import Row
from pipeline.config.local_time import at_site, machine_timezone
from pipeline.config.site import Site
from pipeline.library.video import CAMERA, VideoCounter, recording_site, time_after


@dataclass(frozen=True)
class VideoOptions:
    """What the command line says about every video."""

    fps: float | str
    start: datetime | None
    timezone: tzinfo | None
    recorded_fps: float | None

    def site(self, path: str, start: datetime | None) -> Site:
        return recording_site(path, self.fps, start, self.timezone, self.recorded_fps)

    @property
    def shown_in(self) -> tzinfo:
        """Times are written in the zone that was asked for, or as the start was given."""
        return self.timezone or (self.start and self.start.tzinfo) or machine_timezone()


def segment_starts(folder: str, options: VideoOptions) -> dict[Path, datetime]:
    """With `--start`, a folder's first video begins then, and the others keep their distance."""
    if options.start is None:
        return {}
    camera = options.site(folder, None).cameras[CAMERA]
    try:
        segments = Folder(capture_config(camera)).segments()
    except SourceError:
        raise InputError(f"--start: {folder} holds the videos of several cameras") from None
    start = at_site(options.start, options.shown_in)
    return {path.resolve(): time_after(start, offset_s) for offset_s, path in segments}


def count_frames(
    file: str, start: datetime | None, options: VideoOptions, counter: VideoCounter
) -> Iterator[Row]:
    zone = options.shown_in
    for frame in counter.count(options.site(file, start)):
        at = frame.at.astimezone(zone).isoformat(timespec="milliseconds") if frame.at else None
        yield Row(
            file, frame.count, frame.points, frame.scores, frame.frame, frame.pts, at, frame.fault
        )
