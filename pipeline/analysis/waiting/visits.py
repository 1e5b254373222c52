"""Who entered a zone when, and when they left it."""

import numpy as np
import shapely

from pipeline.analysis.layout import Region
from pipeline.analysis.tracking import Tracks, Upright
from pipeline.analysis.tracking.tracks import CLEAR_M, HEAD_ERROR_M, UP_THE_PICTURE, WALKING_M_S

VISIT = np.dtype(
    [
        ("is_open", bool),
        ("entered", float),
        ("last_inside", float),
        ("busy_s", float),  # The zone's busy time at `last_inside`.
        ("place", float, 2),
        ("saw_entry", bool),  # Otherwise the person appeared inside.
        ("is_whole", bool),  # Otherwise the person was there before watching began.
        ("is_real", bool),  # Otherwise the person has only brushed the zone, or may be a poster.
        ("is_lost", bool),  # The visit ended because its track did.
        ("went_out", bool),  # The person crossed the zone's edge, or was about to.
        ("recall_until", float),  # Until then, a lost visit may go on.
        ("only_passed", bool),  # The person cut through a queue, and was not part of it.
    ]
)
LOST_S, LOOK_AHEAD_S = 0.5, 0.5
REAL_AFTER_S = 2
HEIR_WITHIN_S = 2
"""A track that appeared in the zone this lately may take over a visit that was lost."""
RECALL_S, WALKERS_RECALL_S = 60, 6
"""Someone who stands can stay hidden for long. A walker is soon seen again, or has gone."""
REACH_M, REACH_M_S, LONGEST_REACH_M = 1.0, 0.5, 2.5
QUEUE_FROM, PASSING_SHARE = 3, 0.2
"""Among this many people, a visit under this share of their median stay was only a passing."""
WINDOW_S = 300
OLDER_KEPT, OLDEST_S = 100, 1800
"""A slow queue's pace needs visits from before the window."""


class Visits:
    """Follows the visits to one zone. A visit outlasts its track, if another begins nearby."""

    def __init__(self) -> None:
        self.ended = np.zeros(0, VISIT)
        """The visits that have ended, oldest first. A lost one is taken out if it goes on."""
        self.since_busy_s = 0.0
        """The zone's busy time from which `ended` is complete."""
        self.handovers = 0
        """How often a lost visit has gone on."""
        self._suspended = np.zeros(0, VISIT)
        self._by_track = np.zeros(0, VISIT)
        self._was_outside = np.zeros(0, bool)
        self._watched_since: float | None = None

    @property
    def open(self) -> np.ndarray:
        return self._by_track[self._by_track["is_open"] & self._by_track["is_real"]]

    def interrupt(self) -> None:
        """The tracks are gone. The people who were inside have not left, and may be found again."""
        inside = self.open
        inside["recall_until"] = inside["last_inside"] + RECALL_S
        self._suspended = np.concatenate([self._suspended, inside])
        self._by_track, self._was_outside = self._by_track[:0], self._was_outside[:0]
        self._watched_since = None

    def update(
        self, time: float, busy_s: float, tracks: Tracks, upright: Upright, region: Region
    ) -> None:
        self._by_track = visits = tracks.carry(self._by_track)
        places = upright.places(tracks.points)
        is_in_view = upright.beyond_edge_px(tracks.points) <= 0
        is_inside = region.holds(places) & is_in_view
        begins = self._begin(time, tracks, is_inside, region.holds(upright.places(tracks.origin)))
        stays = (visits["is_open"] & is_inside) | begins
        visits["last_inside"][stays], visits["busy_s"][stays] = time, busy_s
        visits["place"][stays] = places[stays]
        self._hand_over(time, _metre(tracks, upright))

        may_be_real = stays & is_inside & ~visits["is_real"] & tracks.is_sure
        is_clear = np.zeros(len(tracks), bool)
        if len(rows := np.flatnonzero(may_be_real | (visits["is_open"] & ~is_inside))):
            from_edge = shapely.distance(region.shape.boundary, shapely.points(places[rows]))
            is_clear[rows] = from_edge > _margin(tracks, upright, places)[rows]
        visits["is_real"] |= may_be_real & (is_clear | (time - visits["entered"] >= REAL_AFTER_S))
        leaves = ~is_in_view | (~is_inside & is_clear & (tracks.uncounted_s == 0))
        if (ends := visits["is_open"] & (leaves | (tracks.uncounted_s > LOST_S))).any():
            ahead = upright.places(tracks.points + LOOK_AHEAD_S * tracks.velocity)
            visits["is_lost"], visits["went_out"] = ~leaves, leaves | ~region.holds(ahead)
            recall_s = np.where(tracks.speed_m_s > WALKING_M_S, WALKERS_RECALL_S, RECALL_S)
            visits["is_open"][ends], visits["recall_until"] = False, time + recall_s
            self._end(time, visits[ends & visits["is_real"]])
        self._forget(time)

    def _begin(
        self, time: float, tracks: Tracks, is_inside: np.ndarray, began_inside: np.ndarray
    ) -> np.ndarray:
        """Opens the visits of those who are newly inside, and returns which tracks they are."""
        if self._watched_since is None:
            self._watched_since = time
        is_followed = tracks.is_established & (tracks.uncounted_s == 0)
        was_outside = np.where(
            tracks.is_established, tracks.carry(self._was_outside), ~began_inside
        )
        self._was_outside = np.where(is_followed, ~is_inside, was_outside)
        # Someone who reappears by the way out may be through it before their track is established.
        is_young = tracks.age_s < HEIR_WITHIN_S
        slipped_out = is_young & began_inside & ~was_outside
        begins = is_followed & (is_inside | slipped_out) & ~self._by_track["is_open"]
        new = np.zeros(np.count_nonzero(begins), VISIT)
        new["is_open"], new["saw_entry"] = True, was_outside[begins]
        # A young track has been inside for some of the time that it took to be established.
        new["entered"] = time - (tracks.age_s * (began_inside & is_young))[begins]
        new["is_whole"] = new["saw_entry"] | (new["entered"] > self._watched_since + HEIR_WITHIN_S)
        self._by_track[begins] = new
        return begins

    def _hand_over(self, time: float, metre: np.ndarray) -> None:
        """Gives each person who has just appeared inside the nearest visit that was lost."""
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        visits = self._by_track
        appeared = visits["is_open"] & ~visits["saw_entry"]
        heirs = np.flatnonzero(appeared & (time - visits["entered"] < HEIR_WITHIN_S))
        lost = np.flatnonzero(self.ended["is_lost"] & (self.ended["recall_until"] > time))
        if not len(heirs) or not len(lost) + len(self._suspended):
            return
        waiting = np.concatenate([self.ended[lost], self._suspended])
        lost_s = time - waiting["last_inside"]
        reach_m = np.minimum(REACH_M + REACH_M_S * lost_s, LONGEST_REACH_M)
        distance_m = cdist(visits["place"][heirs], waiting["place"]) / metre[heirs, None]
        is_near = distance_m < reach_m
        # The nearest and the latest are the likeliest, and any pair is better than none.
        costs = np.where(is_near, distance_m + np.log1p(lost_s), 100)
        rows, columns = linear_sum_assignment(costs)
        rows, columns = rows[is_near[rows, columns]], columns[is_near[rows, columns]]
        for field in ("entered", "saw_entry", "is_whole", "is_real"):
            visits[field][heirs[rows]] = waiting[field][columns]
        was_lost = columns < len(lost)
        self.handovers += int(was_lost.sum())
        self.ended = np.delete(self.ended, lost[columns[was_lost]])
        self._suspended = np.delete(self._suspended, columns[~was_lost] - len(lost))

    def _end(self, time: float, visits: np.ndarray) -> None:
        if len(others := self.open) >= QUEUE_FROM:
            short_s = PASSING_SHARE * np.median(time - others["entered"])
            is_short = visits["last_inside"] - visits["entered"] < short_s
            visits["only_passed"] = visits["saw_entry"] & is_short
        self.ended = np.concatenate([self.ended, visits])

    def _forget(self, time: float) -> None:
        self._suspended = self._suspended[self._suspended["recall_until"] > time]
        age_s = time - self.ended["last_inside"]
        is_old = age_s > OLDEST_S
        is_old[:-OLDER_KEPT] = age_s[:-OLDER_KEPT] > WINDOW_S
        if is_old.any():
            self.since_busy_s = max(self.since_busy_s, self.ended["busy_s"][is_old].max())
            self.ended = self.ended[~is_old]


def _metre(tracks: Tracks, upright: Upright) -> np.ndarray:
    """The length of a metre at each track, in the units of the layout's places."""
    return np.ones(len(tracks)) if upright.layout.ground else tracks.px_per_m * UP_THE_PICTURE


def _margin(tracks: Tracks, upright: Upright, places: np.ndarray) -> np.ndarray:
    """How far each person must be from a zone's edge for it to be more than a sway or a nod."""
    nodded = upright.places(tracks.points + np.outer(tracks.px_per_m, (0, HEAD_ERROR_M)))
    return np.maximum(CLEAR_M * _metre(tracks, upright), np.hypot(*(nodded - places).T))
