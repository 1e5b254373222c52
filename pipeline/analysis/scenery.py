"""What a camera normally sees behind the people, to tell when it is covered or knocked aside."""

import numpy as np

from pipeline.analysis.view import BLOCK, COLUMNS, ROWS, View

MIN_DETAIL = 0.6
ALIKE = 0.5
"""The correlation of edges above which a block shows the same thing."""
TRUSTED_AFTER_S, FORGOTTEN_AFTER_S = 1.5, 30
ADAPT_S = 20
MIN_LANDMARKS = 12
BARE = 0.45
CROWDED = 0.25
"""With people in this share of the blocks, the camera can see, whatever stands behind them."""
COVERED_SHARE, MOVED_SHARE = 0.6, 0.75


class Scenery:
    """Blocks that have detail and hold still while nobody is in them become landmarks.

    Each frame is judged on the landmarks that no one stands in front of, so a crowd that fills the
    view leaves nothing to judge, rather than looking like a new view.
    """

    def __init__(self) -> None:
        self._edges = np.zeros((ROWS * COLUMNS, BLOCK * BLOCK), np.float32)
        self._steady_s = np.zeros(ROWS * COLUMNS)
        self._light = 1.0
        self._verdict: str | None = None

    def judge(self, view: View, occupied: np.ndarray, elapsed: float) -> str | None:
        """`covered`, `moved` or None. The scenery learns only from frames that are in order."""
        detail = np.sqrt(np.einsum("ij,ij->i", self._edges, self._edges)) / BLOCK
        products = np.einsum("ij,ij->i", self._edges, view.edges) / BLOCK**2
        alike = products > ALIKE * detail * view.detail + 1e-6
        light = float(view.brightness.mean())
        known = (self._steady_s >= TRUSTED_AFTER_S) & (detail > MIN_DETAIL)
        landmarks = known & ~occupied
        if landmarks.sum() >= max(MIN_LANDMARKS, 0.3 * known.sum()):
            lost = (~alike)[landmarks].mean()
            # A cover takes detail away, where a new view has its own. So does dimmer light.
            level = 0.5 * np.median(detail[landmarks])
            had = (detail[~occupied] > level).sum()
            has = (view.detail[~occupied] > level * min(1, light / self._light)).sum()
            if lost > COVERED_SHARE and has < BARE * had and occupied.mean() < CROWDED:
                self._verdict = "covered"
            else:
                self._verdict = "moved" if lost > MOVED_SHARE else None
        elif self._verdict == "covered":
            self._verdict = None
        if self._verdict is None:
            self._learn(view, ~occupied, alike, elapsed)
            self._light = max(light, 1)
        return self._verdict

    def _learn(self, view: View, free: np.ndarray, alike: np.ndarray, elapsed: float) -> None:
        same, other = free & alike, free & ~alike
        self._edges[same] += (1 - np.exp(-elapsed / ADAPT_S)) * (view.edges - self._edges)[same]
        self._steady_s[same] = (self._steady_s[same] + elapsed).clip(max=FORGOTTEN_AFTER_S)
        self._steady_s[other] -= elapsed
        replaced = other & (self._steady_s < TRUSTED_AFTER_S)
        self._edges[replaced], self._steady_s[replaced] = view.edges[replaced], 0
