"""Keeps account of the people in a view, so that none drops out of the count unexplained."""

import cv2
import numpy as np

from pipeline.analysis.health.blocks import BLOCK_PX, GRID, Patterns, blend, cut, sum_around
from pipeline.analysis.health.known_view import KnownView
from pipeline.analysis.health.motion import Motion
from pipeline.analysis.health.scenery import LANDMARK_DETAIL
from pipeline.analysis.health.view import View

UNCHANGED = 0.9
"""The correlation of a block's grey levels above which nobody in it has stirred."""
FAINT = 0.7
"""The share of their usual sharpness below which people may be missed."""
MIN_LIGHT = 0.25
MIN_SAMPLE = 6
"""The fewest people, or blocks with people, from which anything is concluded."""
GAP_SHARE, GAP_LEVELS = 0.2, 3
FLOOR_REACH = 5
FOLLOW_S, FORGET_S, ADAPT_S = 1, 60, 120


class Occupancy:
    """Holds people to be in their block until there is evidence that they left it.

    Either the floor there is back, or the crowd thinned out or walked off: the block changed, no
    faster than people walk, while others nearby stayed as clearly in sight as before.
    """

    def __init__(self, known: KnownView) -> None:
        self._known = known
        self._counted = np.zeros((*GRID, (2 * BLOCK_PX) ** 2), np.uint8)
        """Each block of `View.small` as it was when its people were last accounted for."""
        self._counted_shades = np.zeros((*GRID, BLOCK_PX**2), np.float32)
        self.are_faint = False
        """Whether the last people to be seen were less sharp than usual."""
        self.are_unchanged = False
        """Whether most of the missing people's blocks still show what they showed."""

    def clarity(self, view: View, seen: np.ndarray) -> float | None:
        """Returns the people's sharpness as a share of the usual, or None if there are too few."""
        known = self._known
        is_compared = (seen > 0) & (known.steepest > 0)
        if is_compared.sum() < MIN_SAMPLE:
            return None
        shares = np.sort(view.steepest[is_compared] / known.steepest[is_compared])
        light = min(1, max(MIN_LIGHT, view.light / max(known.light, 1)))
        return float(shares[len(shares) // 2] / light)

    def update(
        self, elapsed_s: float, view: View, seen: np.ndarray, is_floor: np.ndarray, motion: Motion
    ) -> None:
        """Releases the people who have left. `seen` counts the heads in each block."""
        known, pixels = self._known, cut(view.small, 2 * BLOCK_PX)
        is_unchanged = view.shades.correlation(Patterns(self._counted_shades)) > UNCHANGED
        if (clarity := self.clarity(view, seen)) is not None:
            self.are_faint = clarity < FAINT
        has_left = is_floor & ~is_unchanged
        is_emptied = (seen == 0) & (known.people > 0.1) & ~is_floor & ~is_unchanged
        if is_emptied.any():
            has_left |= self._showed_between_people(pixels, is_emptied)
        # Only when they go at once, since the first part of a slow cover may pass for floor too.
        if is_emptied.any() and (not motion.before or 2 * seen.sum() < motion.before.seen.sum()):
            has_left |= _continues_floor(view, is_floor & (seen == 0), is_emptied)
        self._mark_collapses(seen, has_left, motion)
        if not self.are_faint:
            is_gradual = ~is_unchanged & (known.after_collapse == np.inf)
            has_left |= is_gradual & _is_surrounded(seen > 0)
            has_left |= motion.walked_away_from(is_gradual & ~has_left & (known.people > seen))
        known.people = np.where(has_left | ~known.people.any(), seen, known.people)
        if seen.sum() >= known.people.sum():
            known.people += blend(elapsed_s, FOLLOW_S) * (seen - known.people)
        if not self.are_faint:
            # Any other block may be half covered already, and that half must not pass for floor.
            is_counted = (has_left | ~self._counted.any(2)) & (seen > 0)
            self._counted[is_counted] = pixels[is_counted]
            self._counted_shades[is_counted] = view.shades.values[is_counted]
        known.most_people = np.maximum(known.people, known.most_people * ~is_floor)
        missing = np.maximum(known.people - seen, 0)
        self.are_unchanged = missing[is_unchanged].sum() > missing.sum() / 2

    def missing(self, seen: np.ndarray) -> np.ndarray:
        """Returns the people in each block who are no longer seen, and were not seen to leave."""
        surplus = self._known.people - seen
        missing = np.maximum(surplus, 0)
        # Someone who has only stepped into another block is not missing.
        return missing * max(0, surplus.sum()) / max(missing.sum(), 1e-6)

    def deserted(self, seen: np.ndarray) -> np.ndarray:
        """Finds blocks around which most people vanished at once, and have not come back."""
        known = self._known
        has_halved = 2 * sum_around(seen) + MIN_SAMPLE / 2 < sum_around(known.people)
        return (known.after_collapse < np.inf) & has_halved

    def learn(self, elapsed_s: float, view: View, seen: np.ndarray) -> None:
        """Call it for good pictures only. Losses too small to be a fault are slowly written off."""
        known, weight = self._known, blend(elapsed_s, ADAPT_S)
        known.people += blend(elapsed_s, FORGET_S) * (seen - known.people)
        weights = np.where(known.steepest > 0, np.float32(weight), 1) * (seen > 0)
        known.steepest += weights * (view.steepest - known.steepest)
        known.light += (weight if known.light else 1) * (view.light - known.light)

    def _showed_between_people(self, pixels: np.ndarray, blocks: np.ndarray) -> np.ndarray:
        """Returns those of the blocks that show what showed in the gaps between their people."""
        now, then = pixels[blocks], self._counted[blocks]
        # Black shadows and burnt-out highlights are alike in any two pictures.
        is_same = (cv2.absdiff(now, then) <= GAP_LEVELS) & (now > 40) & (now < 230)
        showed = np.zeros(GRID, bool)
        showed[blocks] = is_same.mean(1) > GAP_SHARE
        return showed

    def _mark_collapses(self, seen: np.ndarray, has_left: np.ndarray, motion: Motion) -> None:
        """Marks where people vanished faster than they can walk, until some of them are back."""
        known, nearby = self._known, sum_around(seen)
        expected = sum_around(np.where(has_left, seen, known.people))
        enough = np.minimum(0.75 * expected - 0.5, known.after_collapse + 0.25 * expected + 1)
        is_marked = (known.after_collapse < np.inf) & (nearby < enough)
        if motion.before:
            had, share = np.where(has_left, seen, motion.before.seen), 0.2 + 0.5 * motion.step_s
            # A running crowd empties the blocks behind it as quickly as it crosses them.
            if _collapsed(had, seen, share).any():
                is_marked |= _collapsed(had, seen, share + motion.blocks_crossed() / 2)
        known.after_collapse = np.where(is_marked, np.minimum(known.after_collapse, nearby), np.inf)


def _continues_floor(view: View, is_floor: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Returns those of the blocks that look just like most of the textured floor around them."""
    samples, asked = (
        np.argwhere(is_floor & (view.edges.detail > LANDMARK_DETAIL)),
        np.argwhere(blocks),
    )
    is_near = np.abs(asked[:, None] - samples).max(2) <= FLOOR_REACH
    is_alike = is_near.copy()
    for measure, ratio in ((view.brightness, 1.08), (view.edges.detail, 1.7)):
        logs = np.log(measure + 0.01)
        is_alike &= np.abs(logs[*asked.T][:, None] - logs[*samples.T]) < np.log(ratio)
    continues = np.zeros(GRID, bool)
    continues[blocks] = is_alike.sum(1) >= np.maximum(MIN_SAMPLE, is_near.sum(1) / 2)
    return continues


def _collapsed(before: np.ndarray, now: np.ndarray, share: float) -> np.ndarray:
    """Finds areas, small or large, that lost more than this share and the scatter of a count."""
    collapsed = np.zeros(GRID, bool)
    for reach in (1, 2, 5):
        had = sum_around(before, reach)
        lost = had - sum_around(now, reach)
        is_centre = (had >= MIN_SAMPLE * reach) & (lost > share * had + 1.5 * np.sqrt(had))
        if is_centre.any():
            collapsed |= sum_around(is_centre, reach) > 0.5
    return collapsed


def _is_surrounded(has_people: np.ndarray) -> np.ndarray:
    """Finds blocks that have people, or the picture's border, close by on all four sides.

    A crowd thins out from within. A cover that slides over it has nobody on one side.
    """
    is_surrounded = np.ones(GRID, bool)
    for turns in range(4):
        beside = np.uint8(np.rot90(has_people, turns))
        # This reaches two blocks to the left, and one up and down.
        beside = cv2.dilate(beside, np.array([[1, 1, 0]] * 3, np.uint8), anchor=(2, 1)) > 0
        beside[:, 0] = True
        is_surrounded &= np.rot90(beside, -turns)
    return is_surrounded
