"""Decides whether a picture still shows the known view, and all of the people in it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.analysis.health.blocks import (
    Patterns,
    blend,
    count_in_blocks,
    spread_in_blocks,
    sum_around,
)
from pipeline.analysis.health.known_view import KnownView
from pipeline.analysis.health.motion import JUMP, MAX_STEP_S, Motion
from pipeline.analysis.health.occupancy import Occupancy
from pipeline.analysis.health.scenery import (
    ALIKE,
    FADED,
    LANDMARK_DETAIL,
    Scenery,
    SceneryMatch,
)
from pipeline.analysis.health.view import View

DARK_LEVEL, DIM_LEVEL = 16, 45
BLANK_DETAIL = 0.2
SIGN_OF_LIFE = 0.06
"""The share of the picture that must be lit and have detail. It leaves room for a clock."""
MIN_PIXELS, MIN_FOCUS = 0.6, 0.55
"""Shares of the known size and focus."""
SHARP = 1.1
"""A higher focus comes from thin lines or noise, and not from a better lens."""
FOCUS_RISES_S, FOCUS_FALLS_S = 60, 3600
MAX_HIDDEN = 0.3
MIN_CROWD = 10
UNLIKE = 0.3
SETTLE_S = 1.5


@dataclass(frozen=True)
class Verdict:
    """What is wrong with one picture, if anything."""

    fault: str | None = None
    is_blind: bool = False
    """Whether so much is lost that a count would mean nothing."""
    offset: tuple[float, float] | None = None
    """How far the view has shifted, as fractions, or None if the camera may look elsewhere."""


@dataclass(frozen=True)
class Missing:
    """People out of sight who were not seen to leave, as (N, 2) fractions of the picture."""

    likely: np.ndarray
    possible: np.ndarray
    """Also those who seemed to leave, where something now hides the floor that they stood on."""


class TamperDetector:
    """Compares each picture with the known view, and learns from the pictures that are good."""

    def __init__(self, known: KnownView) -> None:
        self.may_pan = False
        """Whether any sharp and well-lit picture is taken to be the right view."""
        self._time: float | None = None
        self._start_from(known)

    def accept_view(self) -> None:
        """Takes whatever the camera shows next to be its proper view."""
        self._start_from(KnownView())

    def check(
        self,
        time: float,
        view: View,
        heads: np.ndarray,
        is_watched: np.ndarray,
        is_serious: Callable[[Missing], bool],
    ) -> Verdict:
        """`heads` are (N, 2) fractions, and `is_watched` marks the blocks that are not ignored.

        `is_serious` is asked for each picture whether so many are missing that it is a fault.
        """
        elapsed_s = 0 if self._time is None else min(max(time - self._time, 0), MAX_STEP_S)
        self._time = time
        if (view.brightness > DARK_LEVEL).mean() < SIGN_OF_LIFE:
            return Verdict("dark", is_blind=True)
        if (view.edges.detail > BLANK_DETAIL).mean() < SIGN_OF_LIFE:
            return Verdict("dark" if _is_dim(view) else "covered", is_blind=True)

        known, occupancy, motion = self.known, self._occupancy, self._motion
        known.people *= is_watched
        seen = count_in_blocks(heads) * is_watched
        is_free, outline = is_watched & ~_bodies(seen), _outline(view)
        motion.update(time, view, seen)
        match = self._scenery.compare(time, view, is_free, (seen > 0) | ~is_watched)
        is_faded = match.has_faded or (occupancy.clarity(view, seen) or 1) < FADED
        is_soft = is_faded or view.focus < MIN_FOCUS * known.focus
        if not is_soft:
            known.is_moved = self._is_moved(time, view, match, outline, seen)
        if not (is_soft or known.is_moved):
            self._scenery.note_walkers(match, (seen > 0) & ~motion.is_steady)
            occupancy.update(elapsed_s, view, seen, match.is_floor, motion)

        missing = occupancy.missing(seen)
        possible = np.where(match.is_hidden, np.maximum(missing, known.most_people), missing)
        are_lost = is_serious(Missing(spread_in_blocks(missing), spread_in_blocks(possible)))
        verdict = self._judge(view, match, seen, missing, is_soft=is_soft, are_lost=are_lost)
        if verdict.fault is None and time < self._doubted_until and not match.is_in_place:
            return Verdict()
        if verdict.fault is None:
            is_empty = is_free & motion.is_steady & (sum_around(missing) < 1)
            self._scenery.learn(elapsed_s, view, match, is_empty)
            occupancy.learn(elapsed_s, view, seen)
            self._learn_sharpness(elapsed_s, view)
            known.outline = outline.values
        elif self.may_pan and verdict.fault in ("moved", "covered"):
            self._start_from(KnownView(known.pixels, known.focus))
            return Verdict(offset=(0, 0))
        return verdict

    def _start_from(self, known: KnownView) -> None:
        self.known = known
        self._scenery, self._occupancy, self._motion = Scenery(known), Occupancy(known), Motion()
        self._jumped, self._doubted_until = np.zeros(2), -np.inf

    def _is_moved(
        self, time: float, view: View, match: SceneryMatch, outline: Patterns, seen: np.ndarray
    ) -> bool:
        """The last answer stands for as long as the picture gives no evidence."""
        known, motion = self.known, self._motion
        if match.is_in_place:
            return False
        if match.is_elsewhere:
            # A plain cover hides the scenery too, but has no detail of its own.
            return known.is_moved or match.has_shifted or _has_detail(view, seen)
        # With too little scenery in sight the crowd serves, since it cannot change all at once.
        has_crowd = known.people.reshape(3, 4, 4, 4).sum((1, 3)) >= 1
        if has_crowd.sum() < 4:
            return known.is_moved
        likeness = np.sort(outline.correlation(Patterns(known.outline))[has_crowd])
        if likeness[len(likeness) // 2] > ALIKE:
            return False
        is_cut = likeness[2 * len(likeness) // 3] < UNLIKE and seen.sum() > known.people.sum() / 2
        if not (known.is_moved or is_cut):
            return False
        jump = motion.jump()
        self._jumped = self._jumped + jump if known.is_moved else jump
        if jump.any():
            return bool(np.hypot(*self._jumped) > JUMP / 2)
        # A standing crowd may have started to run. If it stands again at once, the camera moved.
        if motion.before and motion.before.is_crowd_still and time >= self._doubted_until:
            self._doubted_until = time + SETTLE_S
        return known.is_moved or (time < self._doubted_until and motion.is_crowd_still)

    def _judge(
        self,
        view: View,
        match: SceneryMatch,
        seen: np.ndarray,
        missing: np.ndarray,
        *,
        is_soft: bool,
        are_lost: bool,
    ) -> Verdict:
        """Any loss of sight is a fault. Which one it is called is only a hint for the operator."""
        known, occupancy = self.known, self._occupancy
        offset = (float(match.offset[0]), float(match.offset[1]))
        is_smaller = math.prod(view.size) < MIN_PIXELS * known.pixels
        hidden = (match.is_hidden | occupancy.deserted(seen)).mean()
        is_partly_lost = are_lost or hidden > MAX_HIDDEN
        if not (is_soft or is_smaller or is_partly_lost or known.is_moved or match.is_elsewhere):
            return Verdict(offset=offset)
        # A camera that swings gives a blurred picture too, so only the scenery can vouch for it.
        sure_offset = offset if match.is_in_place else None
        most_are_lost = missing.sum() > max(MIN_CROWD, seen.sum())
        is_blind = most_are_lost or match.is_elsewhere or hidden > 2 * MAX_HIDDEN
        is_faint = occupancy.are_unchanged or (occupancy.are_faint and not self.may_pan)
        if _is_dim(view) and (is_soft or is_blind):
            return Verdict("dark", is_blind=True)
        if is_soft or is_smaller or (is_faint and not known.is_moved and not match.is_hidden.any()):
            return Verdict("blurred", is_soft or is_blind, sure_offset)
        are_all_lost = most_are_lost and not match.is_in_place and seen.sum() < 0.1 * missing.sum()
        if known.is_moved or (are_all_lost and not is_faint and _has_detail(view, seen)):
            return Verdict("moved", most_are_lost)
        return Verdict("covered", is_blind, sure_offset)

    def _learn_sharpness(self, elapsed_s: float, view: View) -> None:
        known, focus = self.known, min(view.focus, SHARP)
        known.pixels = max(known.pixels, math.prod(view.size))
        weight = blend(elapsed_s, FOCUS_RISES_S if focus > known.focus else FOCUS_FALLS_S)
        known.focus += (weight if known.focus else 1) * (focus - known.focus)


def _bodies(seen: np.ndarray) -> np.ndarray:
    """Finds the blocks that may hold a head, or the body under it."""
    return cv2.dilate(np.uint8(seen > 0), np.ones((3, 3), np.uint8), anchor=(1, 2)) > 0


def _outline(view: View) -> Patterns:
    """Returns the picture at a scale at which a step changes little, without its shading."""
    coarse = cv2.resize(view.small, (40, 30), interpolation=cv2.INTER_AREA).astype(np.float32)
    return Patterns.of(cv2.GaussianBlur(coarse, (0, 0), 0.6) - cv2.GaussianBlur(coarse, (0, 0), 2))


def _has_detail(view: View, seen: np.ndarray) -> bool:
    """Whether there is something to see where no people are."""
    detail = view.edges.detail[~_bodies(seen)]
    return bool((detail > LANDMARK_DETAIL).sum() >= 0.3 * detail.size)


def _is_dim(view: View) -> bool:
    return bool(np.quantile(view.brightness, 0.9) < DIM_LEVEL)
