"""A count that holds while people pass behind things, and does not lag when they come and go."""

from collections import deque

import numpy as np

from pipeline.analysis.tracking import Tracks, Upright

HOLD_S = 1.6
"""How long somebody who is hidden stays in the count."""
FAINT_PROVEN_S, FAINT_GROUP = 4.0, 3
CROWD = (20, 40)
"""Between these counts, an average over time takes over from the tracks. In a crowd, as many come
out of hiding as go into it, and the model's threshold already allows for them."""
SURELY_THERE_S = 1.0


class Presence:
    """Says how many people the tracks stand for, whether or not this frame shows them."""

    def __init__(self, tracks: Tracks, upright: Upright) -> None:
        is_hidden = (
            tracks.is_established
            & (tracks.uncounted_s < HOLD_S)
            & (upright.beyond_edge_px(tracks.points) < 0)
            & ~upright.layout.is_ignored(upright.to_source(tracks.points))
        )
        is_sure = tracks.is_sure
        self._sure = is_sure & (is_hidden | (tracks.uncounted_s == 0))
        self._faint = ~is_sure * tracks.presence * np.minimum(tracks.age_s / FAINT_PROVEN_S, 1)

    def among(self, rows: np.ndarray | slice) -> int:
        """Faint heads that keep still count as often as they are found, if there are several.

        One alone is more often a tripod or a tail light than a person.
        """
        faint = self._faint[rows].sum()
        return int(self._sure[rows].sum() + round(faint * min(faint / FAINT_GROUP, 1) ** 2))


class SteadyCount:
    """Makes `smoothed_count` for one zone or picture."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, int]] = deque()

    def update(self, time: float, count: int, average: float, tracked: int | None) -> float:
        """`average` is that of the last counts, and `tracked` is how many people are present."""
        self._recent.append((time, count))
        while self._recent[0][0] < time - SURELY_THERE_S:
            self._recent.popleft()
        steadied = average
        if tracked is not None:
            share = (max(average, count) - CROWD[0]) / (CROWD[1] - CROWD[0])
            steadied = tracked + min(max(share, 0), 1) * (average - tracked)
        # Whatever the tracks say, a crowd that has been counted for a second is there.
        return float(max(steadied, min(count for _, count in self._recent) - 1))
