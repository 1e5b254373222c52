"""Puts the segments in a recorder's folder in order, and finds when each began."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from pipeline.capture.errors import SOURCE_ERRORS, SourceError, explain
from pipeline.capture.file_timing import bare_frame_rate, declared_duration
from pipeline.capture.opening import demux, open_video
from pipeline.capture.protocol import CaptureConfig, SegmentOpened, SegmentProblem
from pipeline.capture.recording_names import camera_pattern, time_in_name
from pipeline.config.local_time import at_site, parse_time
from pipeline.config.video_files import base_folder, find_videos

MAX_MISSING = 100
"""Names whose numbers are further apart than this do not count segments."""
_LAST_NUMBER = re.compile(r"\d+(?=\D*$)")
_CHANNEL = re.compile(r"(?<![a-z])(?:ch|channel|cam|camera)[-_ ]?(\d+)", re.IGNORECASE)


class Segment(NamedTuple):
    """One file of a folder, and the seconds from the first one's start to its own."""

    offset_s: float
    path: Path


class Folder:
    """One camera's segments. `tell` hears of each that is opened, and of any that is amiss."""

    def __init__(
        self,
        config: CaptureConfig,
        tell: Callable[[SegmentOpened | SegmentProblem], None] = lambda message: None,
    ) -> None:
        self._config, self._tell = config, tell
        self.origin = config.after.origin if config.after else None
        """The Unix time from which `segments` counts, once it is known."""
        self._base = base_folder(config.location)
        self._paths = sorted(find_videos(config.location), key=_by_number)
        if not self._paths:
            raise SourceError("it holds no videos")

    def start(self) -> datetime | None:
        """Returns when the first segment began, if that is known."""
        if dates := self._dates():
            return min(dates.values(), key=datetime.timestamp).astimezone(self._config.timezone)
        return self._creation_time(self._paths[0])

    def segments(self) -> list[Segment]:
        """Returns them in time order. Raises `SourceError` if they are from several cameras."""
        starts = {path: date.timestamp() for path, date in self._dates().items()}
        if not starts:
            return self._one_after_another()
        self._check_is_one_camera(starts)
        for path in self._paths:
            if path not in starts:
                self.complain(path, "it is left out, since it is not known when it was recorded")
        self.origin = origin = self.origin or min(starts.values())
        return sorted(Segment(round(start - origin, 6), path) for path, start in starts.items())

    def end_s(self, segments: list[Segment]) -> float:
        """Returns the time at which the last of these ends. An unreadable one has no length."""
        for offset_s, path in segments[-1:]:
            with self.opening(path) as config:
                return offset_s + measure(config)[1]
            return offset_s
        return 0

    @contextmanager
    def opening(self, path: Path) -> Iterator[CaptureConfig]:
        """Yields the settings for reading a segment. A failure to read it is told, not raised."""
        self._tell(SegmentOpened(self.name(path)))
        try:
            yield replace(self._config, location=str(path), is_folder=False)
        except SOURCE_ERRORS as error:
            self.complain(path, explain(error, live=False))

    def is_left_out(self, path: Path) -> bool:
        return self.name(path) in self._config.left_out

    def complain(self, path: Path, reason: str) -> None:
        self._tell(SegmentProblem(self.name(path), reason))

    def name(self, path: Path) -> str:
        return str(path.relative_to(self._base))

    def _dates(self) -> dict[Path, datetime]:
        """Returns the start of each segment for which it is known."""
        named = {path: time_in_name(path, self._config.timezone) for path in self._paths}
        dates = {path: date or self._creation_time(path) for path, date in named.items()}
        known = {path: date for path, date in dates.items() if date}
        # A recording that was cut into parts has the same creation time in each, or only in one.
        is_cut = len(set(known.values())) < max(2, len(known))
        return {} if is_cut and not any(named.values()) else known

    def _creation_time(self, path: Path) -> datetime | None:
        if not self.is_left_out(path):
            with self.opening(path) as config:
                return creation_time(config)
        return None

    def _check_is_one_camera(self, starts: dict[Path, float]) -> None:
        """Names may differ for other reasons, so only channels or interleaved times tell."""
        cameras = defaultdict(list)
        for path, start in starts.items():
            cameras[camera_pattern(path)].append(start)
        spans = sorted((min(times), max(times)) for times in cameras.values())
        channels = {tuple(_CHANNEL.findall(pattern)) for pattern in cameras}
        if len(channels) > 1 or any(b[0] <= a[1] for a, b in pairwise(spans)):
            depth = len(self._base.parts)
            self._refuse({"/".join(pattern.split("/")[depth:]) for pattern in cameras})

    def _refuse(self, patterns: set[str]) -> None:
        raise SourceError(
            "it holds the recordings of several cameras; choose one by ending the source with "
            f"a pattern, such as {' or '.join(sorted(patterns)[:3])}"
        )

    def _one_after_another(self) -> list[Segment]:
        """For segments with no date, which FFmpeg numbers. Their timestamps may run on, or not."""
        series = Counter(_numbered(self.name(path))[0] for path in self._paths)
        if 1 < len(series) < len(self._paths):
            self._refuse(set(series))
        segments: list[Segment] = []
        number, offset_s, stamp, length_s = (
            _numbered(self.name(self._paths[0]))[1] - 1,
            0.0,
            0.0,
            0.0,
        )
        for path in (path for path in self._paths if not self.is_left_out(path)):
            with self.opening(path) as config:
                own_number, (own_stamp, own_length_s) = _numbered(path.name)[1], measure(config)
                missing = own_number - number - 1
                if segments and own_stamp - stamp > length_s / 2:
                    offset_s += own_stamp - stamp
                elif 0 < missing <= MAX_MISSING:
                    gap_s = missing * (length_s or own_length_s)
                    offset_s += length_s + gap_s
                    self.complain(path, f"the gap before it is guessed to be {gap_s:.1f} s")
                else:
                    offset_s += length_s
                segments.append(Segment(round(offset_s, 6), path))
                number, stamp, length_s = own_number, own_stamp, own_length_s
        return segments


def creation_time(config: CaptureConfig) -> datetime | None:
    """Returns the time that a file's container states."""
    with open_video(config) as stream, suppress(ValueError):
        created = parse_time(stream.container.metadata.get("creation_time", ""))
        return at_site(created, config.timezone).astimezone(config.timezone)
    return None


def measure(config: CaptureConfig) -> tuple[float, float]:
    """Returns a file's first timestamp and its length, in seconds, without decoding it."""
    with open_video(config) as stream:
        packets, tick_s = filter(None, demux(stream)), float(stream.time_base or 0)
        if rate := bare_frame_rate(stream, config):
            return 0, sum(1 for _ in packets) / rate
        if not (first := next(packets, None)):
            raise SourceError("it holds no video")
        start = (first.pts or 0) * tick_s
        ends = (
            ((each.pts or 0) + (each.duration or 0)) * tick_s for each in chain([first], packets)
        )
        return start, declared_duration(stream, start) or max(ends) - start


def _numbered(name: str) -> tuple[str, int]:
    """Returns a name with a * for its last number and its suffix, and that number."""
    stem = name.rpartition(".")[0]
    found = _LAST_NUMBER.search(stem)
    return _LAST_NUMBER.sub("*", stem), int(found[0]) if found else 0


def _by_number(path: Path) -> tuple[str, int]:
    return _numbered(str(path))
