"""What the tracker uses of one frame's heads."""

from dataclasses import dataclass

import numpy as np

from ehnet.counter import Heads
from pipeline.analysis.tracking.upright import Upright
from pipeline.capture.pixels import Pixels

HEAD_M = 0.28
"""The height of a head as the model gives it, which includes some hair and neck."""
CLOTHES_M = np.array(
    [[(x, y + down) for x in (-0.08, 0, 0.08) for down in (-0.06, 0.06)] for y in (0.3, 0.55, 0.95)]
)
"""Where the chest, the waist and the legs are sampled, from the middle of the head."""


@dataclass(frozen=True)
class Sightings:
    """The heads of one frame, with the counted ones first and the doubtful ones after them."""

    points: np.ndarray
    """(N, 2) in upright pixels."""
    scores: np.ndarray
    px_per_m: np.ndarray
    colours: np.ndarray
    """(N, 3, 3): the Y, U and V of the chest, the waist and the legs."""
    from_edge_m: np.ndarray
    """How far each is from the edge of the picture."""
    counted: int
    """How many of them are in the frame's count."""

    @classmethod
    def of(cls, counted: Heads, doubtful: Heads, pixels: Pixels, upright: Upright) -> "Sightings":
        points = upright.from_source(np.concatenate([counted.points, doubtful.points]))
        px_per_m = np.concatenate([counted.size_px, doubtful.size_px], dtype=float) / HEAD_M
        spots = points[:, None] + px_per_m[:, None, None] * CLOTHES_M.reshape(-1, 2)
        samples = pixels.sample(upright.to_source(spots.reshape(-1, 2)))
        samples = samples.reshape(len(points), *CLOTHES_M.shape[:2], 3)
        colours = np.einsum("npsc->npc", samples, dtype=float) / CLOTHES_M.shape[1]
        scores = np.concatenate([counted.scores, doubtful.scores], dtype=float)
        from_edge_m = -upright.beyond_edge_px(points) / px_per_m
        return cls(points, scores, px_per_m, colours, from_edge_m, counted.count)

    def __len__(self) -> int:
        return len(self.points)
