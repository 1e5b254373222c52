"""Counts one camera's frames upright, at fitted scales, and only where they have changed."""

import logging
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ehnet.anchors import CONFIDENCE, SIZE, SPACING, Floats
from ehnet.counter import Heads
from ehnet.scales import crowd_margin, one_for_each_head
from pipeline.capture.frame import Frame
from pipeline.capture.pixels import Pixels, Size
from pipeline.config.camera import Camera
from pipeline.config.floor import apply
from pipeline.config.orientation import Orientation
from pipeline.inference.grid import Grid
from pipeline.inference.planner import FINER, LOOK, Plan, Planner
from pipeline.inference.row_scales import RowScales
from pipeline.inference.sheets import Piece, pack
from pipeline.inference.tally import NOBODY, Found, Tally
from pipeline.inference.upright import TRIAL, OrientationSearch
from pipeline.inference.view_counter import POSSIBLE_HEAD, Fit, Job, Seen, in_source_pixels

log = logging.getLogger(__name__)

HeadSizes = Callable[[Size, Orientation, np.ndarray], np.ndarray | None]
"""Gives the heights, or NaN, of heads at points in a picture of that size and orientation."""


class Pace(NamedTuple):
    """Together, these two times let a new crowd be counted within a second."""

    lag_s: float
    """What a frame teaches is used from this much later. The frames in between can thus run at
    once, and a file still gives the same counts however many do."""
    look_s: float


LIVE, RECORDED = Pace(0.1, 0.8), Pace(0.25, 0.6)
MOVING_S = 1


class _Lesson(NamedTuple):
    """A finished frame that has not yet been learned from."""

    plan: Plan
    found: Found
    counted: Floats
    has_near: bool


class FittedView:
    """The `ViewCounter` for weights that give head sizes."""

    def __init__(
        self, camera: Camera, threshold: float, known: Fit | None, head_sizes: HeadSizes
    ) -> None:
        self._camera, self._threshold = camera, threshold
        self._known, self._head_sizes = known, head_sizes
        self._pace = LIVE if camera.source.live else RECORDED
        self._size: Size | None = None
        self._running: deque[float] = deque()
        self._lessons: deque[_Lesson] = deque()
        self._is_surveying, self._count = False, 0
        self._planner: Planner | None = None
        self._tally: Tally | None = None

    @property
    def fit(self) -> Fit | None:
        if not (planner := self._planner):
            return self._known
        return Fit(planner.grid.source_size, planner.grid.orientation, planner.rows.known_scales)

    @property
    def is_sure(self) -> bool:
        """Whether enough people have been seen to confirm the orientation."""
        return self._planner is not None and self._search.is_sure

    def may_start(self, frame: Frame) -> bool:
        if self._is_surveying or frame.size != self._size:
            return not self._running
        return not self._running or self._running[0] > frame.pts - self._pace.lag_s

    def start(self, frame: Frame) -> Job[Callable[[], Seen]]:
        time, planner = frame.pts, self._planner
        self._running.append(time)
        if frame.size != self._size or not planner:
            self._size, self._is_surveying = frame.size, True
            return self._survey(frame)
        is_late = time - (planner.planned_at or 0) > self._pace.look_s
        while self._lessons and self._lessons[0].plan.time <= time - self._pace.lag_s:
            self._learn(self._lessons.popleft(), frame.camera)
        assert self._planner
        plan = self._planner.plan(time, frame.pixels)
        is_moving = bool(self._planner.changed_at.max() > time - MOVING_S)
        plan.pieces.extend(self._search.trials(time, self._count, is_moving=is_moving))
        self._is_surveying = is_late
        return self._run_and_correct(plan, frame) if is_late else self._run(plan, frame.pixels)

    def describe(self) -> list[str]:
        if not (planner := self._planner):
            return ["The view is fitted at its first picture."]
        doubt = "" if self.is_sure else " The people in view do not confirm that yet."
        return [planner.grid.orientation.describe() + doubt, planner.rows.describe()]

    def _run(self, plan: Plan, pixels: Pixels) -> Job[Callable[[], Seen]]:
        return partial(self._finish, plan, (yield from _find(pixels, plan.pieces)))

    def _survey(self, frame: Frame) -> Job[Callable[[], Seen]]:
        """Finds the orientation before the first frame is counted."""
        time, pixels, fit = frame.pts, frame.pixels, self.fit
        self._known = known = fit if fit and fit.size == frame.size else None
        settings = (self._camera.rotate, self._camera.aspect)
        self._search = OrientationSearch(frame.size, *settings, known and known.orientation)
        self._lessons.clear()
        trials = yield from _find(pixels, self._search.trials(time, 0, is_moving=True))
        # Nothing has moved yet, so these heads might be things, and count for half.
        self._search.learn([(piece.grid.orientation, rows) for piece, rows in trials], 0.5)
        plan = self._turn(frame.camera).plan(time, pixels)
        return (yield from self._run_and_correct(plan, frame))

    def _run_and_correct(self, plan: Plan, frame: Frame) -> Job[Callable[[], Seen]]:
        """Counts again if the frame shows that its plan was wrong. No other frame runs meanwhile.

        This is for a first frame, and for a camera so slow that the next frame would be too late.
        """
        found, before = (yield from _find(frame.pixels, plan.pieces)), plan.planner.rows.scales
        rows = self._absorb(plan, found)
        self._learn(self._lessons.pop(), frame.camera)
        assert self._planner
        if self._planner is plan.planner:
            if np.abs(np.log(plan.planner.rows.scales / before)).max() < np.log(FINER):
                return partial(self._hand_over, rows, plan.planner.grid)
            plan.planner.recount()
        return (yield from self._run(self._planner.plan(frame.pts, frame.pixels), frame.pixels))

    def _finish(self, plan: Plan, found: Found) -> Seen:
        return self._hand_over(self._absorb(plan, found), plan.planner.grid)

    def _hand_over(self, rows: Floats, grid: Grid) -> Seen:
        self._running.popleft()
        self._is_surveying = False
        rows = rows[np.argsort(-rows[:, CONFIDENCE], kind="stable")]
        points = in_source_pixels(rows[:, :2], grid.to_source, grid.source_size)
        possible = Heads(points, rows[:, CONFIDENCE], rows[:, SPACING], rows[:, SIZE])
        return Seen(possible.where(possible.scores > self._threshold), possible, grid.orientation)

    def _absorb(self, plan: Plan, found: Found) -> Floats:
        if self._tally is None or self._tally.grid is not plan.planner.grid:
            self._tally = Tally(plan.planner.grid, self._threshold)
        rows = self._tally.update(plan, found)
        self._lessons.append(_Lesson(plan, found, self._sure(rows), self._tally.has_near))
        return rows

    def _learn(self, lesson: _Lesson, camera: str) -> None:
        planner, time, self._count = lesson.plan.planner, lesson.plan.time, len(lesson.counted)
        looks = [self._sure(rows) for piece, rows in lesson.found if piece.purpose == LOOK]
        planner.learn(time, lesson.counted, np.vstack([NOBODY, *looks]), has_near=lesson.has_near)
        # Only what moves is evidence, or a thing that looks like a head could turn a camera.
        trials = [
            (piece.grid.orientation, _moving(planner, piece.grid, rows, time))
            for piece, rows in lesson.found
            if piece.purpose == TRIAL
        ]
        if trials:
            self._search.learn(trials, 1)
            if self._planner and self._search.grid is not self._planner.grid:
                self._turn(camera)

    def _turn(self, camera: str) -> Planner:
        grid, known, rows = self._search.grid, self._known, RowScales(self._search.grid)
        centres = apply(grid.to_source, grid.centres)
        if (size_px := self._head_sizes(grid.source_size, grid.orientation, centres)) is not None:
            rows.expect_heads(size_px.reshape(grid.shape))
        if known and known.orientation == grid.orientation:
            rows.expect(known.scales)
        if grid.orientation != (self._planner.grid.orientation if self._planner else Orientation()):
            log.info("%s: %s", camera, grid.orientation.describe())
        self._planner = Planner(grid, rows, self._pace.look_s, reuse=self._camera.reuse)
        return self._planner

    def _sure(self, rows: Floats) -> Floats:
        return rows[rows[:, CONFIDENCE] > self._threshold]


def _moving(planner: Planner, grid: Grid, rows: Floats, time: float) -> Floats:
    places = apply(planner.grid.from_source @ grid.to_source, rows[:, :2])
    return rows[planner.changed_at[planner.grid.cell_of(places)] > time - MOVING_S]


def _find(pixels: Pixels, pieces: list[Piece]) -> Job[Found]:
    sheets = pack(pieces)
    answers = yield [sheet.draw(pixels) for sheet in sheets]
    found = []
    for sheet, rows in zip(sheets, answers, strict=True):
        possible = one_for_each_head(rows[rows[:, CONFIDENCE] > POSSIBLE_HEAD])
        for piece, own in sheet.sort_out(possible):
            own[:, CONFIDENCE] -= crowd_margin(own[:, SPACING] * min(1, piece.scale))
            found.append((piece, own))
    return found
