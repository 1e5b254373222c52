"""Everything that is measured by following one camera's people from frame to frame."""

from dataclasses import dataclass, field

import numpy as np

from ehnet.counter import Heads
from pipeline.analysis.layout import Layout
from pipeline.analysis.lines import LineCounter, Walkers
from pipeline.analysis.steady_count import CROWD, Presence
from pipeline.analysis.tracking import Sightings, Tracker, Tracks, Upright
from pipeline.analysis.waiting import ZoneWaits
from pipeline.capture.frame import Frame
from pipeline.config.camera import Camera
from pipeline.messages.count import LineReading

STEP_S = 0.1


@dataclass(frozen=True)
class Followed:
    """What the tracks show in one frame."""

    present: dict[str | None, int] = field(default_factory=dict)
    """The people in each zone and the picture, with those hidden for a moment, if it is known."""
    velocity: np.ndarray = field(default_factory=lambda: np.zeros((0, 2)))
    """For flow, each counted head's velocity in metres a second. NaN until it was seen twice."""
    lines: dict[str, LineReading] = field(default_factory=dict)


class Movement:
    """Holds one camera's tracker, and the line counters and waits that depend on it."""

    def __init__(self, camera: Camera, line_totals: dict[str, tuple[int, int]]) -> None:
        self._camera = camera
        self._lines = {name: LineCounter(line_totals.get(name, (0, 0))) for name in camera.lines}
        self.waits = {zone: ZoneWaits() for zone in camera.zones if camera.has_dwell(zone)}
        self._has_flow = any(map(camera.has_flow, camera.zones))
        self._follows_crowds = camera.follows_people
        self._tracker: Tracker | None = None

    def take_over(self, before: "Movement", same_zones: set[str]) -> None:
        self._lines = {name: before._lines.get(name, line) for name, line in self._lines.items()}
        for zone in self.waits.keys() & before.waits.keys() & same_zones:
            self.waits[zone] = before.waits[zone]

    def interrupt(self) -> None:
        """Forgets the tracks, because frames were missed or the view has changed."""
        self._tracker = None
        for line in self._lines.values():
            line.interrupt()
        for waits in self.waits.values():
            waits.interrupt()

    def update(
        self, frame: Frame, grey: np.ndarray, layout: Layout, heads: Heads, doubtful: Heads
    ) -> Followed:
        if not self._follows_crowds and (heads.count > CROWD[1] or not self._camera.is_trackable):
            # The tracks would only steady the count, and here an average does that.
            self._tracker = None
            return Followed()
        self._tracker = self._tracker or Tracker(Upright(layout))
        upright = self._tracker.upright
        seen = Sightings.of(heads, doubtful, frame.pixels, upright)
        tracks = self._tracker.update(frame.pts, seen, grey if self._follows_crowds else None)
        places = upright.places(tracks.points)
        for zone, waits in self.waits.items():
            waits.follow(frame.pts, tracks, upright, layout.regions[zone])
        presence = Presence(tracks, upright)
        present: dict[str | None, int] = {None: presence.among(slice(None))}
        for zone, region in layout.regions.items():
            present[zone] = presence.among(region.holds(places))
        return Followed(
            present,
            _velocity(tracks, upright, places, heads.count if self._has_flow else 0),
            self._count_lines(frame.pts, tracks, upright),
        )

    def _count_lines(self, time: float, tracks: Tracks, upright: Upright) -> dict[str, LineReading]:
        if not self._lines:
            return {}
        walkers, lines = Walkers(tracks, upright), self._camera.lines
        return {name: self._lines[name].update(time, line, walkers) for name, line in lines.items()}


def _velocity(tracks: Tracks, upright: Upright, places: np.ndarray, count: int) -> np.ndarray:
    """Returns the velocity on the floor of each of the first `count` heads."""
    velocity = np.full((count, 2), np.nan)
    if count:
        rows = tracks.is_seen & (tracks.head < count) & (tracks.earlier >= 0)
        ahead = upright.places(tracks.points[rows] + STEP_S * tracks.velocity[rows])
        velocity[tracks.head[rows]] = (ahead - places[rows]) / STEP_S
    return velocity
