"""Divides a period into steps that begin on the site's hours and days."""

import itertools
import math
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo

from ehnet.errors import InputError
from pipeline.config.local_time import day_around

HOUR_S, DAY_S = 3600, 86400
USUAL_STEPS_S = (1, 2, 5, 10, 30, 60, 300, 600, HOUR_S, 6 * HOUR_S, DAY_S)
MAX_STEPS = 500_000


def usual_step(least_s: float) -> int:
    whole_days = DAY_S * math.ceil(least_s / DAY_S)
    return next((step for step in USUAL_STEPS_S if step >= least_s), whole_days)


def step_edges(start: int, end: int, step_s: int, timezone: tzinfo) -> list[int]:
    """Returns the start of each step that overlaps the period, and then the end of the last.

    They do not depend on `start`, so two periods that overlap have the same steps.
    """
    if (end - start) / step_s > MAX_STEPS:
        raise InputError(f"that is over {MAX_STEPS:,} rows; give a longer step or a shorter period")
    edges: list[int] = []
    for edge in _edges_from(start, step_s, timezone):
        if edge <= start:
            edges = [edge]
        elif edge > edges[-1]:
            edges.append(edge)
            if edge >= end:
                break
    return edges


def _edges_from(start: int, step_s: int, timezone: tzinfo) -> Iterator[int]:
    """Yields edges for ever, from one that is not after `start`."""
    first_day = datetime.fromtimestamp(start, timezone).date().toordinal()
    if step_s >= DAY_S:
        if step_s % DAY_S:
            raise InputError(f"a step of over a day must be whole days, of {DAY_S} s each")
        # Day 1 was a Monday, so weeks begin on one.
        days = step_s // DAY_S
        for day in itertools.count(first_day - (first_day - 1) % days, days):
            yield int(datetime.combine(date.fromordinal(day), time(), timezone).timestamp())
    for day in itertools.count(first_day):
        midnight = datetime.combine(date.fromordinal(day), time(), timezone)
        begins, ends = day_around(midnight.timestamp(), timezone)
        if step_s <= HOUR_S:
            # The hour that autumn repeats has steps of its own.
            yield from range(begins + max(0, start - begins) // step_s * step_s, ends, step_s)
        else:
            clocks = (midnight + timedelta(seconds=s) for s in range(0, DAY_S, step_s))
            yield from (int(clock.timestamp()) for clock in clocks)
