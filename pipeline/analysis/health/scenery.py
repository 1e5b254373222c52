"""What a camera sees behind and around the people."""

from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.analysis.health.blocks import BLOCK_PX, GRID, Patterns, blend, sum_around
from pipeline.analysis.health.known_view import KnownView
from pipeline.analysis.health.view import View

ALIKE = 0.5
"""The correlation of edges above which a block shows the same thing."""
FLAT_DETAIL, LANDMARK_DETAIL = 0.25, 0.6
FADED = 0.4
"""The share of its detail below which a block counts as out of sight, after allowing for light."""
MIN_LANDMARKS = 12
MAX_OFFSET = 0.02
"""The share of the picture by which a camera may sway or settle without having moved."""
ALIGN_EVERY_S = 2
PLAIN_REACH = 4
BETWEEN_TEXT = slice(2, -1)
"""The rows of blocks in which cameras print no clock or name."""
LEARN_AFTER_S, TRUST_AFTER_S, PROVEN_S, STALE_AFTER_S, ADAPT_S = 0.35, 1.15, 10, 600, 1800
REPLACE_AFTER, REPLACE_PATCH_AFTER = 3, 60
"""Multiples of the time for which a block has proved itself. Something new must outlast that."""


@dataclass(frozen=True)
class SceneryMatch:
    """How one picture compares with the known scenery. The arrays are masks over the grid."""

    edges: Patterns
    """The picture's edges, shifted back to where the scenery was learned."""
    offset: np.ndarray
    is_floor: np.ndarray
    """Where the known scenery is in sight."""
    is_lost: np.ndarray
    """Where something else is, and no person explains that."""
    is_hidden: np.ndarray
    """Whole patches of lost blocks. New light or weather changes only scattered ones."""
    is_in_place: bool
    """Whether the scenery shows that the camera looks where it did."""
    is_elsewhere: bool
    """Whether the scenery has shifted, or nearly all of it is lost. Often neither is sure."""
    has_faded: bool
    """Whether most landmarks are still there, but too faint."""

    @property
    def has_shifted(self) -> bool:
        return _is_far(self.offset)


class Scenery:
    """Learns the blocks that hold still while nobody is in them, and compares pictures with them.

    A block with enough detail is a landmark. Only landmarks that nobody stands in front of can be
    lost, so a crowd that fills the view leaves nothing to judge and does not look like a new view.
    """

    def __init__(self, known: KnownView) -> None:
        self._known = known
        self._steady_s = np.zeros(GRID)
        self._proven_s = np.full(GRID, float(PROVEN_S))
        self._was_lost = np.zeros(GRID, bool)
        self._aligned_at = -np.inf

    def compare(
        self, time: float, view: View, is_free: np.ndarray, is_open: np.ndarray
    ) -> SceneryMatch:
        """Judges the blocks that are free of people. Those marked `is_open` cannot be hidden."""
        known, scenery = self._known, Patterns(self._known.edges)
        is_known = known.unseen_s < np.inf
        is_judged = is_free & self._is_trusted()
        ratios = view.brightness / np.maximum(known.brightness, 1)
        # The upper quartile, since a dark cover over part of the view is no change of light.
        light = _upper_quartile(ratios[is_known & is_free])
        expected = scenery.detail * min(1, light)
        is_landmark = is_judged & (expected > LANDMARK_DETAIL)
        offset, edges, correlation = self._align(time, view, scenery, is_landmark)

        is_alike = is_known & (correlation > ALIKE)
        is_same = is_alike & (edges.detail > FADED * expected)
        is_flat = np.maximum(expected, edges.detail) < FLAT_DETAIL
        is_floor = is_same | (is_known & is_flat & (np.abs(ratios - light) < 0.1 * light))
        has_new_detail = is_judged & (edges.detail > 4 * np.maximum(expected, LANDMARK_DETAIL))
        is_lost = (is_landmark | has_new_detail) & ~is_same

        # A single block can match a patterned cover by chance.
        is_seen = (is_same & (sum_around(is_same) > 1.5)) | (is_known & is_free & ~is_judged)
        is_hidden = _patches(is_lost, is_open | is_seen, is_known)
        is_found, landmarks = is_landmark & is_same, is_landmark.sum()
        has_enough = landmarks >= max(MIN_LANDMARKS, 0.3 * (expected > LANDMARK_DETAIL).sum())
        is_elsewhere = _is_far(offset) or (has_enough and is_found.sum() < landmarks / 4)
        # A clock or a name that is printed on the picture stays in place wherever the camera looks.
        found, unhidden = (
            is_found[BETWEEN_TEXT].sum(),
            (is_landmark & ~is_hidden)[BETWEEN_TEXT].sum(),
        )
        is_in_place = not is_elsewhere and found >= max(MIN_LANDMARKS, 0.7 * unhidden)
        has_faded = (is_landmark & is_alike & ~is_same).sum() > max(MIN_LANDMARKS, landmarks) / 2
        return SceneryMatch(
            edges, offset, is_floor, is_lost, is_hidden, is_in_place, is_elsewhere, has_faded
        )

    def note_walkers(self, match: SceneryMatch, has_walker: np.ndarray) -> None:
        """Forgets lost scenery that people walk in front of, since that cannot be a cover."""
        self._known.unseen_s[self._was_lost & has_walker] = STALE_AFTER_S
        self._was_lost = (self._was_lost | match.is_lost) & ~match.is_floor & ~has_walker

    def learn(
        self, elapsed_s: float, view: View, match: SceneryMatch, is_empty: np.ndarray
    ) -> None:
        """Call it for good pictures only. `is_empty` marks still blocks that nobody can be in."""
        known = self._known
        known.offset = match.offset
        known.unseen_s = np.where(match.is_floor, 0, known.unseen_s + np.float32(elapsed_s))
        self._steady_s = np.where(is_empty & ~match.is_floor, self._steady_s + elapsed_s, 0)
        wait_s = self._proven_s * np.where(match.is_hidden, REPLACE_PATCH_AFTER, REPLACE_AFTER)
        is_new = self._steady_s >= np.where(self._is_trusted(), wait_s, LEARN_AFTER_S)
        weights = np.where(
            is_new, 1, (is_empty & match.is_floor) * np.float32(blend(elapsed_s, ADAPT_S))
        )
        known.edges += weights[..., None] * (match.edges.values - known.edges)
        known.brightness += weights * (view.brightness - known.brightness)
        self._proven_s = np.minimum(self._proven_s + elapsed_s * match.is_floor, PROVEN_S)
        known.unseen_s[is_new] = self._proven_s[is_new] = 0

    def _is_trusted(self) -> np.ndarray:
        """What kept still for only a moment may be a slow walker whom the model missed."""
        return (self._known.unseen_s < STALE_AFTER_S) & (self._proven_s >= TRUST_AFTER_S)

    def _align(
        self, time: float, view: View, scenery: Patterns, is_landmark: np.ndarray
    ) -> tuple[np.ndarray, Patterns, np.ndarray]:
        """Returns the offset that fits the landmarks best, and the edges and correlation there."""
        offset = self._known.offset
        edges = _shifted_back(view, offset)
        correlation = edges.correlation(scenery)
        if is_landmark.sum() < MIN_LANDMARKS / 2:
            return offset, edges, correlation
        fit = correlation[is_landmark].mean()
        if fit < 0.7 or not 0 <= time - self._aligned_at < ALIGN_EVERY_S:
            self._aligned_at = time
            landmarks = _joined(scenery.values * is_landmark[..., None])
            shift_px, _ = cv2.phaseCorrelate(landmarks, _joined(view.edges.values))
            measured = np.divide(shift_px, landmarks.shape[::-1])
            shifted = _shifted_back(view, measured)
            new_correlation = shifted.correlation(scenery)
            if new_correlation[is_landmark].mean() > max(fit + 0.03, ALIKE):
                return measured, shifted, new_correlation
        return offset, edges, correlation


def _is_far(offset: np.ndarray) -> bool:
    return bool(np.abs(offset).max() > MAX_OFFSET)


def _shifted_back(view: View, offset: np.ndarray) -> Patterns:
    if not offset.any():
        return view.edges
    height, width = view.edge_image.shape
    centre = offset * (width, height) + ((width - 1) / 2, (height - 1) / 2)
    # Beyond the picture's border this repeats the border, so the centre has only to lie inside.
    return Patterns.of(cv2.getRectSubPix(view.edge_image, (width, height), centre.tolist()))


def _joined(values: np.ndarray) -> np.ndarray:
    """Puts blocks back together as one image."""
    blocks = values.reshape(*GRID, BLOCK_PX, BLOCK_PX).swapaxes(1, 2)
    return blocks.reshape(GRID[0] * BLOCK_PX, GRID[1] * BLOCK_PX)


def _upper_quartile(ratios: np.ndarray) -> float:
    return float(np.sort(ratios)[3 * len(ratios) // 4]) if len(ratios) else 1


def _patches(is_lost: np.ndarray, is_open: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Returns areas of at least 3 by 3 blocks in which no block `is_open` to view.

    A block that is too plain to judge goes with the nearest one that could be judged. One that was
    never seen does so only next to a lost one.
    """
    is_lost = is_lost & (sum_around(is_lost) > 1.5)
    if not is_lost.any():
        return is_lost
    to_lost, to_open = (
        cv2.distanceTransform(np.uint8(~mask), cv2.DIST_L2, 3) for mask in (is_lost, is_open)
    )
    is_out_of_sight = to_lost < np.minimum(to_open, np.where(is_known, PLAIN_REACH, 1.5))
    is_inner = sum_around(~is_out_of_sight) < 0.5
    return sum_around(is_inner) > 0.5
