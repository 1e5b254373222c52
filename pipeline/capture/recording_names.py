"""The times that recorders write into the names of their files and folders."""

import contextlib
import re
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path

from pipeline.config.local_time import parse_time

_YEAR = r"(?<!\d)(?:19|20)\d\d"
_DATE = rf"({_YEAR})[-_./]?(\d\d)[-_./]?(\d\d)"
_DATE_AND_TIME = re.compile(
    rf"{_DATE}[-_.T ]{{0,3}}(\d\d)[-_.:h]?(\d\d)[-_.:m]?(\d\d)"
    # Only MediaMTX puts a fraction after a dash. Others put the time of the end there.
    r"((?:\.?\d{3}|\.\d{6}|(?<=-\d\d)-\d{6})(?!\d))?"
    r"(Z|\+[01]\d:?(?:00|30|45)|-(?:0[1-9]|1[0-2]):?[03]0(?![\d:]))?"
)
_DATE_AND_MINUTE = re.compile(rf"{_DATE}(?:[-_T ](\d\d)[-_.:h]|(\d\d))(\d\d)(?!\d)")
_UNIX_TIME = re.compile(r"(?<![^\W_])(1[4-9]\d{8})(\d{3}|[-.]\d{6}|)(?![^\W_])")
_FRIGATE = re.compile(r"/(\d{4}-\d\d-\d\d)/(\d\d)/[^/]+/(\d\d)\.(\d\d)\.mp4$")
_DATE_FOLDER = re.compile(rf".*/{_DATE}[-_T]?((?:\d\d)?/.*)")
_CLOCK = re.compile(r"(?<![\d.])(\d\d)([-_.:])(\d\d)\2(\d\d)(?!\d)|^(\d\d)()(\d\d)(\d\d)(?!\d)")
_TWO_NUMBERS = re.compile(r"(\d\d)([-_.:]?)(\d\d)")
WRITTEN_WITHIN_S = (2, 7200)
"""How long after its start a segment is closed. A later change to the file is a copy's."""


def time_in_name(path: Path, timezone: tzinfo) -> datetime | None:
    """Returns when the recording at this absolute path began, if its name and folders tell."""
    for text in _readings(path):
        with contextlib.suppress(ValueError):
            moment = parse_time(text)
            return moment if moment.tzinfo else _at_site(moment, timezone, path)
    return None


def camera_pattern(path: Path) -> str:
    """Returns the path with a * for each time in it. One camera's segments have the same one."""
    parts, is_dated = [], False
    for folder in path.parent.parts[1:]:
        is_dated |= bool(re.fullmatch(rf"{_YEAR}[-_.\dT]*", folder))
        # Three digits are a channel, as in Dahua's 2026-12-31/001/dav/22.
        is_time = is_dated and re.fullmatch(r"[-_.\dT]+", folder) and len(folder) != 3
        parts.append("*" if is_time else folder)
    forms = (_DATE_AND_TIME, _DATE_AND_MINUTE, _UNIX_TIME, _CLOCK)
    start = next((found.start() for form in forms if (found := form.search(path.stem))), 0)
    rest = re.sub(r"^[-+_.:\dTZhms ]+|\[.*?\]|[-_ ]\d+(?![^\W_])| ?\(\d+\)", "", path.stem[start:])
    return "/".join(["", *parts, f"{path.stem[:start]}*{rest}{'*' * bool(rest)}"])


def _readings(path: Path) -> list[str]:
    """Returns each date and time that the path might mean, the likeliest first."""
    if frigate := _FRIGATE.search(str(path)):
        return ["{} {}:{}:{}Z".format(*frigate.groups())]
    stem = path.stem
    readings = [
        "{}-{}-{} {}:{}:{}".format(*numbers) + f".{fraction.strip('.-') or 0}{zone}"
        for *numbers, fraction, zone in _DATE_AND_TIME.findall(stem)
    ]
    readings += ["{}-{}-{} {}{}:{}".format(*each) for each in _DATE_AND_MINUTE.findall(stem)]
    readings += [
        datetime.fromtimestamp(float(f"{seconds}.{fraction.strip('.-')}"), UTC).isoformat()
        for seconds, fraction in _UNIX_TIME.findall(stem)
    ]
    if dated := _DATE_FOLDER.fullmatch(f"{path.parent}/"):
        day, hour = "-".join(dated.groups()[:3]), re.search(r"(?:^|/)(\d\d)/", dated[4])
        for found in _CLOCK.findall(stem):
            hours, _, minutes, seconds = found[:4] if found[0] else found[4:]
            readings.append(f"{day} {hours}:{minutes}:{seconds}")
        if (two := _TWO_NUMBERS.fullmatch(stem)) and (hour or two[2]):
            readings.append(f"{day} {f'{hour[1]}:' if hour else ''}{two[1]}:{two[3]}")
    return readings


def _at_site(moment: datetime, timezone: tzinfo, path: Path) -> datetime:
    """In the hour that autumn repeats, only the time at which the file was written tells which."""
    first, second = (moment.replace(tzinfo=timezone, fold=fold) for fold in (0, 1))
    if second.astimezone(UTC) - first.astimezone(UTC) > timedelta():
        with contextlib.suppress(OSError):
            if (
                WRITTEN_WITHIN_S[0]
                < path.stat().st_mtime - second.timestamp()
                < WRITTEN_WITHIN_S[1]
            ):
                return second
    return first
