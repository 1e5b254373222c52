"""Counts people over a line."""

from collections import deque

import numpy as np

from pipeline.analysis.tracking import Tracks, Upright
from pipeline.analysis.tracking.tracks import CLEAR_M, HEAD_ERROR_M, UP_THE_PICTURE, WALKING_M_S
from pipeline.config.floor import apply
from pipeline.config.shapes import Line
from pipeline.messages.count import LineReading

RATE_WINDOW_S, MIN_RATE_S = 60, 10
STRIDING_M, STRIDING_CLEAR_M = 1.5, 0.25
"""Someone who has walked this far toward a line is not swaying, and is clear of it sooner."""
COAST_S = 0.7
"""For this long, someone who vanished just past a line is taken to walk on."""


class Walkers:
    """What all of a camera's lines need of its tracks. Places are in upright pixels.

    With a ground plane, a place is where the person stands. Otherwise it is their head.
    """

    def __init__(self, tracks: Tracks, upright: Upright) -> None:
        self.tracks, self.upright = tracks, upright
        self.places, self.origins = tracks.points, tracks.origin
        if ground := upright.layout.ground:
            self.from_floor = upright.matrix @ ground.floor_to_pixel
            self.floor = upright.places(tracks.points)
            to_feet = self.from_floor @ ground.head_to_floor @ upright.inverse
            self.places, self.origins = apply(to_feet, self.places), apply(to_feet, self.origins)
        self.is_counted = tracks.is_established & (tracks.uncounted_s == 0)
        self.walks_on = (
            tracks.is_established
            & (tracks.uncounted_s < COAST_S)
            & (tracks.speed_m_s > WALKING_M_S)
        )
        self.has_left = self.walks_on & (upright.beyond_edge_px(tracks.points) > 0)

    def against(self, line: Line) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Returns the places and the origins in the line's terms, and who is clear of the line.

        The first coordinate runs from 0 to 1 along the line. The second is in pixels toward "in".
        """
        start, end = self.upright.from_source(np.multiply(line.points, self.upright.layout.size))
        length = np.hypot(*(end - start))
        x, y = (end - start) / length
        axes = np.array([[x / length, -y], [y / length, x]])
        places, origins = (self.places - start) @ axes, (self.origins - start) @ axes
        across_m = np.abs(places[:, 1]) / self.tracks.px_per_m
        is_striding = _side(places) * (self.tracks.travel_m @ axes[:, 1]) > STRIDING_M
        clear_m = np.where(is_striding, STRIDING_CLEAR_M, CLEAR_M)
        if not self.upright.layout.ground:
            return places, origins, across_m > clear_m * np.hypot(y, UP_THE_PICTURE * x)
        on_floor = np.array([-y, x, y * start[0] - x * start[1]]) @ self.from_floor
        floor_m = np.abs(self.floor @ on_floor[:2] + on_floor[2]) / np.hypot(*on_floor[:2])
        # Under a low camera, a nod moves a person's place on the floor a long way.
        return places, origins, (floor_m > clear_m) & (across_m > HEAD_ERROR_M)


class LineCounter:
    """Counts the tracked people who cross one line, in each direction.

    Seen in the picture, `in` is toward the right hand of someone who walks from the line's first
    end to its second. For a line drawn from left to right, that is down the picture.
    """

    def __init__(self, totals: tuple[int, int] = (0, 0)) -> None:
        self._totals = np.array(totals)
        self.interrupt()

    def interrupt(self) -> None:
        """Forgets where people stood, because frames were missed. The totals stay."""
        self._settled_side, self._last = np.zeros(0), np.zeros((0, 2))
        self._went_through = np.zeros(0, bool)
        self._recent: deque[tuple[float, np.ndarray]] = deque()

    def update(self, time: float, line: Line, walkers: Walkers) -> LineReading:
        self._totals = self._totals + self._crossings(line, walkers)
        self._recent.append((time, self._totals))
        while self._recent[0][0] < time - RATE_WINDOW_S:
            self._recent.popleft()
        since, totals_then = self._recent[0]
        rates = [None, None]
        if time - since >= MIN_RATE_S:
            rates = (60 * (self._totals - totals_then) / (time - since)).tolist()
        total_in, total_out = self._totals.tolist()
        return LineReading(in_=total_in, out=total_out, in_per_min=rates[0], out_per_min=rates[1])

    def _crossings(self, line: Line, walkers: Walkers) -> np.ndarray:
        """Someone has crossed once they are clear of the line, on a side that is new to them.

        So a person who sways on the line is not counted again and again.
        """
        tracks = walkers.tracks
        now, origins, is_clear = walkers.against(line)
        is_young = tracks.carry(self._settled_side) == 0
        last = np.where(is_young[:, None], origins, tracks.carry(self._last))
        settled_side = np.where(is_young, _side(origins), tracks.carry(self._settled_side))
        side, is_known = _side(now), (walkers.is_counted | walkers.has_left) & ~np.isnan(now[:, 1])
        # Whether the latest step over the line's extension passed between its ends.
        went_through = tracks.carry(self._went_through)
        if (steps := is_known & (side != _side(last))).any():
            start, end = last[steps], now[steps]
            along = start[:, 0] + (end - start)[:, 0] * start[:, 1] / (start - end)[:, 1]
            went_through[steps] = (along >= 0) & (along <= 1)
        self._last = np.where(is_known[:, None], now, last)
        is_past = (is_known | walkers.walks_on) & (side == _side(self._last))
        settles = is_past & (is_clear | walkers.has_left) & (side != settled_side)
        self._settled_side = np.where(settles, side, settled_side) * tracks.is_established
        self._went_through = went_through
        sides = side[settles & went_through]
        return np.array([np.count_nonzero(sides > 0), np.count_nonzero(sides < 0)])


def _side(places: np.ndarray) -> np.ndarray:
    return np.where(places[:, 1] > 0, 1.0, -1.0)
