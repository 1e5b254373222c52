"""A Kalman filter for each person, and the life of a track."""

import numpy as np

from pipeline.analysis.tracking import optical_flow
from pipeline.analysis.tracking.pairing import pair
from pipeline.analysis.tracking.sightings import Sightings
from pipeline.analysis.tracking.tracks import HEAD_ERROR_M, Tracks
from pipeline.analysis.tracking.upright import Upright

MEMORY_S, TENTATIVE_MEMORY_S = 5.0, 0.5
AGILITY, UNSEEN_AGILITY, FAINT_AGILITY = 0.5, 0.15, 0.05
"""How fast the variance of a velocity grows, in m²/s³. It grows slowly for someone who is hidden,
since their stopping is allowed for in the pairing, and for a faint head that keeps still."""
LOOKS_S, PRESENCE_S, TRAVEL_S = 1.5, 4.0, 4.0
FLOW_AGREES_M, FLOW_STEP_ERROR_M = 0.15, 0.04
OUTSIDE_M = 0.1
ESTABLISHED_AFTER, ESTABLISHED_AFTER_S = 3, 0.35
ENTRY_S = 0.4
"""A head may be in the picture for this long before it is first found."""


class Tracker:
    """Follows the heads in one camera's frames."""

    def __init__(self, upright: Upright) -> None:
        self.upright = upright
        self._tracks: Tracks | None = None
        self._grey: np.ndarray | None = None
        self._time = 0.0

    def update(self, time: float, seen: Sightings, grey: np.ndarray | None = None) -> Tracks:
        """Optical flow in `grey` keeps people apart in a crowd, and gives steadier velocities."""
        is_new = np.arange(len(seen)) < seen.counted
        if self._tracks is None:
            tracks = Tracks.starting(seen, np.flatnonzero(is_new))
        else:
            tracks = self._follow(self._tracks, max(time - self._time, 1e-3), seen, grey)
            is_new[tracks.head[tracks.is_seen]] = False
            if is_new.any():
                tracks = tracks.joined(Tracks.starting(seen, np.flatnonzero(is_new)))
        self._tracks, self._grey, self._time = tracks, grey, time
        return tracks

    def _follow(
        self, before: Tracks, elapsed_s: float, seen: Sightings, grey: np.ndarray | None
    ) -> Tracks:
        alive = np.flatnonzero(self._is_alive(before))
        tracks = before.where(alive)
        tracks.earlier, start = alive, tracks.points
        _predict(tracks, elapsed_s)
        flowed = self._flow(tracks, start, grey)
        rows, heads = pair(tracks, flowed, seen)
        agrees = (
            np.hypot(*(flowed[rows] - seen.points[heads]).T) < FLOW_AGREES_M * tracks.px_per_m[rows]
        )
        if len(steady := rows[agrees]):
            velocity = (flowed[steady] - start[steady]) / elapsed_s
            _correct(
                tracks, steady, velocity, (FLOW_STEP_ERROR_M / elapsed_s) ** 2, is_velocity=True
            )
        _correct(tracks, rows, seen.points[heads], HEAD_ERROR_M**2)
        _note(tracks, rows, heads, seen, elapsed_s)
        self._establish(tracks)
        return tracks

    def _establish(self, tracks: Tracks) -> None:
        is_due = (tracks.times_counted >= ESTABLISHED_AFTER) & (tracks.age_s >= ESTABLISHED_AFTER_S)
        if len(rows := np.flatnonzero(is_due & ~tracks.is_established)):
            tracks.is_established[rows] = True
            came_from = tracks.origin[rows] - ENTRY_S * tracks.velocity[rows]
            walked_in = self.upright.beyond_edge_px(came_from) > 0
            tracks.origin[rows[walked_in]] = came_from[walked_in]

    def _is_alive(self, tracks: Tracks) -> np.ndarray:
        outside_px = self.upright.beyond_edge_px(tracks.points)
        memory_s = np.where(tracks.is_established, MEMORY_S, TENTATIVE_MEMORY_S)
        return (tracks.uncounted_s < memory_s) & (outside_px < OUTSIDE_M * tracks.px_per_m)

    def _flow(self, tracks: Tracks, start: np.ndarray, grey: np.ndarray | None) -> np.ndarray:
        flowed = np.full(start.shape, np.nan)
        if grey is not None and self._grey is not None and grey.shape == self._grey.shape:
            rows, zoom = tracks.is_seen, grey.shape[1] / self.upright.layout.size[0]
            points = (zoom * self.upright.to_source(each[rows]) for each in (start, tracks.points))
            ends = optical_flow.follow(self._grey, grey, zoom * tracks.px_per_m[rows], *points)
            flowed[rows] = self.upright.from_source(ends / zoom)
        return flowed


def _predict(tracks: Tracks, dt: float) -> None:
    tracks.points = tracks.points + dt * tracks.velocity
    agility = np.where(tracks.is_seen, AGILITY, UNSEEN_AGILITY)
    agility[tracks.is_established & ~tracks.is_sure] = FAINT_AGILITY
    step = np.array([[1, 0, 0], [2 * dt, 1, 0], [dt**2, dt, 1]])
    tracks.doubt = tracks.doubt @ step + agility[:, None] * (dt**3 / 3, dt**2 / 2, dt)


def _correct(
    tracks: Tracks,
    rows: np.ndarray,
    measured: np.ndarray,
    variance: float,
    *,
    is_velocity: bool = False,
) -> None:
    """The Kalman update of these rows, by a measurement of their place or of their velocity."""
    doubt = tracks.doubt[rows]
    shared = doubt[:, 1:] if is_velocity else doubt[:, :2]
    gain = shared / (doubt[:, 2 if is_velocity else 0, None] + variance)
    surprise = measured - (tracks.velocity if is_velocity else tracks.points)[rows]
    tracks.points[rows] += gain[:, :1] * surprise
    tracks.velocity[rows] += gain[:, 1:] * surprise
    tracks.doubt[rows] = doubt - gain[:, [0, 0, 1]] * shared[:, [0, 1, 1]]


def _note(tracks: Tracks, rows: np.ndarray, heads: np.ndarray, seen: Sightings, dt: float) -> None:
    """Records which tracks were seen, and how they looked."""
    tracks.head = np.full(len(tracks), -1)
    tracks.head[rows] = heads
    tracks.last_seen[rows] = tracks.points[rows]
    is_counted = tracks.is_seen & (tracks.head < seen.counted)
    is_followed = is_counted & (tracks.uncounted_s == 0)
    tracks.travel_m *= np.exp(-dt / TRAVEL_S)
    tracks.travel_m += tracks.velocity * (is_followed * dt / tracks.px_per_m)[:, None]
    tracks.age_s += dt
    tracks.unseen_s = np.where(tracks.is_seen, 0, tracks.unseen_s + dt)
    tracks.uncounted_s = np.where(is_counted, 0, tracks.uncounted_s + dt)
    tracks.times_counted += is_counted
    tracks.presence += (
        (is_counted - tracks.presence) * dt / (np.minimum(tracks.age_s, PRESENCE_S) + dt)
    )
    weight = dt / (np.minimum(tracks.age_s[rows], LOOKS_S) + dt)
    tracks.px_per_m[rows] += weight * (seen.px_per_m[heads] - tracks.px_per_m[rows])
    tracks.score[rows] += weight * (seen.scores[heads] - tracks.score[rows])
    tracks.colours[rows] += weight[:, None, None] * (seen.colours[heads] - tracks.colours[rows])
