"""The site's time zone, and times as people type and read them."""

import contextlib
import difflib
import re
from datetime import UTC, datetime, time, timedelta, tzinfo
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from dateutil import tz
from pydantic import PlainValidator

YEARS = range(1971, 2200)


def machine_timezone() -> tzinfo:
    return tz.gettz() or UTC


def parse_timezone(name: object) -> tzinfo:
    """Takes an IANA name, in any case. Raises `ValueError` for anything else."""
    if isinstance(name, tzinfo):
        return name
    wanted = str(name).strip().replace(" ", "_").lower()
    names = {each.lower(): each for each in sorted(available_timezones() - {"localtime"})}
    if wanted in names:
        return ZoneInfo(names[wanted])
    # The sign of Etc/GMT+1 is the opposite of what people mean, so those are never suggested.
    cities = {key.rpartition("/")[2]: names[key] for key in names if not re.search(r"\d", key)}
    close = difflib.get_close_matches(wanted.rpartition("/")[2], cities, 1, 0.8)
    hint = f"did you mean '{cities[close[0]]}'?" if close else "give a name such as Europe/Berlin"
    raise ValueError(f"unknown time zone; {hint}")


def parse_time(text: object) -> datetime:
    """Reads an ISO 8601 date and time, with or without an offset. Raises `ValueError` otherwise."""
    with contextlib.suppress(ValueError):
        moment = text if isinstance(text, datetime) else datetime.fromisoformat(str(text).strip())
        if moment.year in YEARS:
            return moment
    raise ValueError("must be a date and time, such as 2026-12-31 22:40")


def parse_time_of_day(text: object) -> time:
    """Reads `4:00`, `04:00` or `04:00:30`. `24:00` is midnight."""
    if found := re.fullmatch(r"(\d\d?)[:.]([0-5]\d)(?::([0-5]\d))?", str(text).strip()):
        hour, minute, second = (int(part or 0) for part in found.groups())
        if (hour, minute, second) <= (24, 0, 0):
            return time(hour % 24, minute, second)
    raise ValueError("must be a time on the 24-hour clock, such as 04:00")


def at_site(moment: datetime, timezone: tzinfo) -> datetime:
    """A time with no offset is the site's. In the hour that autumn repeats, it is the first."""
    return moment if moment.tzinfo else moment.replace(tzinfo=timezone)


def local_text(seconds: float, timezone: tzinfo) -> str:
    """Formats a Unix time as `2026-12-31T22:40:10+01:00`."""
    return datetime.fromtimestamp(seconds, timezone).isoformat(timespec="seconds")


def day_around(seconds: float, timezone: tzinfo, begins_at: time = time()) -> tuple[int, int]:
    """Returns the Unix times at which the day that holds `seconds` begins and ends."""
    today = datetime.fromtimestamp(seconds, timezone).date()
    days = (today + timedelta(days=offset) for offset in range(-2, 3))
    starts = [int(datetime.combine(day, begins_at, timezone).timestamp()) for day in days]
    return max(s for s in starts if s <= seconds), min(s for s in starts if s > seconds)


Timezone = Annotated[tzinfo, PlainValidator(parse_timezone)]
TypedTime = Annotated[datetime, PlainValidator(parse_time)]
TimeOfDay = Annotated[time, PlainValidator(parse_time_of_day)]
