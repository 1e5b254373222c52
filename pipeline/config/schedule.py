"""The hours of the week in which a rule applies, such as `Mon-Fri 23:30-05:00`."""

import re
from datetime import datetime, time
from functools import lru_cache
from typing import NamedTuple

from pipeline.config.local_time import parse_time_of_day

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
EXAMPLE = "write days, hours or both, such as 'Mon-Fri 23:30-05:00', 'Sat,Sun' or '22:00-06:00'"


class Hours(NamedTuple):
    """A stretch that begins on each of `days`, where Monday is 0. It may run past midnight."""

    days: frozenset[int]
    start: time
    end: time

    def include(self, moment: datetime) -> bool:
        """Goes by what the clock on the wall shows at `moment`."""
        clock, today = moment.time(), moment.weekday()
        if self.start < self.end:
            return today in self.days and self.start <= clock < self.end
        from_yesterday = (today - 1) % 7 in self.days and clock < self.end
        return from_yesterday or (today in self.days and clock >= self.start)


@lru_cache(4096)
def parse_hours(text: str) -> Hours:
    """Raises `ValueError` with the cause if `text` is not days, hours or both."""
    plain = re.sub(r" ?[-\u2010-\u2015] ?| to ", "-", " ".join(text.lower().split()))
    found = re.fullmatch(r"([a-z, -]*?)(?:(\d[\d:.]*)-(\d[\d:.]*))?", plain)
    if not plain or not found:
        raise ValueError(EXAMPLE)
    days = frozenset(day for part in re.findall(r"[^, ]+", found[1]) for day in _days(part))
    start, end = (parse_time_of_day(found[n] or "00:00") for n in (2, 3))
    if start == end != time():
        raise ValueError("the hours begin and end at the same time; for whole days, give only days")
    return Hours(days or frozenset(range(7)), start, end)


def _days(text: str) -> list[int]:
    first, dash, last = text.partition("-")
    start, end = _day(first), _day(last if dash else first)
    return [(start + offset) % 7 for offset in range((end - start) % 7 + 1)]


def _day(name: str) -> int:
    for number, day in enumerate(DAYS):
        if len(name) >= 2 and day.startswith(name):
            return number
    raise ValueError(f"'{name}' is not a day; {EXAMPLE}")
