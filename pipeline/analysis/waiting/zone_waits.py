"""One zone's `dwell_s` and `wait_s`."""

from collections import deque
from typing import NamedTuple

import numpy as np

from pipeline.analysis.layout import Region
from pipeline.analysis.steady_count import CROWD
from pipeline.analysis.tracking import Tracks, Upright
from pipeline.analysis.waiting.service import FEWEST_GAPS, expected_wait_s
from pipeline.analysis.waiting.visits import WINDOW_S, Visits

GONE_AFTER_S = 3
"""Somebody who vanished inside the zone this long ago has left it, unless they turn up again."""
DENSE_FROM = 10


class Waits(NamedTuple):
    dwell_s: float | None = None
    wait_s: float | None = None


class _Totals(NamedTuple):
    """What has added up by one time."""

    time: float = 0
    watched_s: float = 0
    busy_s: float = 0
    """The time in which anybody was in the zone."""
    person_s: float = 0
    handovers: int = 0


class ZoneWaits:
    """Measures how long people stay in one zone, and the wait for someone who joins now."""

    def __init__(self) -> None:
        self._visits = Visits()
        self._now = _Totals()
        self._history: deque[_Totals] = deque()
        self._is_after_gap = True

    def interrupt(self) -> None:
        """Frames were missed. What has been measured stays, and the gap's time is left out."""
        self._visits.interrupt()
        self._is_after_gap = True

    def follow(self, time: float, tracks: Tracks, upright: Upright, region: Region) -> None:
        self._visits.update(time, self._now.busy_s, tracks, upright, region)

    def measure(self, time: float, people: float) -> Waits:
        """Comes after `follow` in each frame. `people` is the zone's steadied count."""
        ongoing = self._visits.open
        if people >= CROWD[1]:
            # Tracks carry people who are hidden for a moment, both here and over the way out.
            people = max(people, len(ongoing))
        self._add(time, people)
        now, then, ended = self._now, self._history[0], self._visits.ended
        is_recent = ended["last_inside"] >= then.time
        # Tracks that break more often than people leave cannot tell how long one person stays, nor
        # whether someone who vanishes has left.
        is_dense = now.person_s - then.person_s >= DENSE_FROM * (
            now.watched_s - then.watched_s
        ) and now.handovers - then.handovers > np.count_nonzero(is_recent & ended["went_out"])
        has_left = ~ended["is_lost"] | (ended["last_inside"] < time - GONE_AFTER_S)
        if is_dense:
            has_left &= ended["went_out"]
        was_served = has_left & ~ended["only_passed"]
        departures = np.sort(np.append(ended["busy_s"][was_served], self._visits.since_busy_s))
        wait_s = expected_wait_s(people, departures, now.busy_s)
        if is_dense and (outflow := int(np.count_nonzero(was_served & is_recent))) >= FEWEST_GAPS:
            return Waits((now.person_s - then.person_s) / outflow, wait_s)
        return Waits(_mean_stay_s(ended[has_left & is_recent], ongoing), wait_s)

    def _add(self, time: float, people: float) -> None:
        before = self._now
        elapsed_s = 0 if self._is_after_gap else time - before.time
        self._is_after_gap = False
        self._now = _Totals(
            time,
            before.watched_s + elapsed_s,
            before.busy_s + elapsed_s * (people >= 0.5),
            before.person_s + elapsed_s * people,
            self._visits.handovers,
        )
        if not self._history or time >= self._history[-1].time + 1:
            self._history.append(self._now)
        while self._history[0].time < time - WINDOW_S:
            self._history.popleft()


def _mean_stay_s(ended: np.ndarray, ongoing: np.ndarray) -> float | None:
    """The mean of the finished visits, and of those that have already lasted longer than that.

    Without the second kind, a zone that nobody can leave would look as it did before.
    """
    stays, so_far = (visits["last_inside"] - visits["entered"] for visits in (ended, ongoing))
    whole = stays[ended["is_whole"]]
    at_least = np.concatenate([stays[~ended["is_whole"]], so_far])
    known = np.concatenate([whole, at_least[at_least > (whole.mean() if len(whole) else 0)]])
    return float(known.mean()) if len(known) else None
