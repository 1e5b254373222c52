"""The people who are being followed."""

from dataclasses import dataclass

import numpy as np

from pipeline.analysis.tracking.sightings import Sightings

HEAD_ERROR_M = 0.08
"""How far a head's point lies from its smooth path, through the model's error and the gait."""
UNKNOWN_SPEED_M_S = 1.1
MOVED_M = 0.5
WALKING_M_S = 0.3
CLEAR_M = 0.3
"""A head is clear of a line or a zone's edge from here: 0.25 m for the body, and some lean."""
UP_THE_PICTURE = 0.7
"""A metre of floor looks about this long up the picture, where no ground plane says better."""
SURE_SCORE = 0.7


@dataclass
class Tracks:
    """The people who are being followed, with one row for each in every array."""

    points: np.ndarray
    """(N, 2) in upright pixels: where each head is or, while it is unseen, where it should be."""
    velocity: np.ndarray
    """(N, 2) in pixels a second."""
    doubt: np.ndarray
    """(N, 3): the variance of the place, its covariance with the velocity, and the variance of the
    velocity. They are in metres and seconds, and the same for both axes."""
    px_per_m: np.ndarray
    colours: np.ndarray
    origin: np.ndarray
    """(N, 2): where each was first seen or, for those who walked in, came over the edge."""
    last_seen: np.ndarray
    """(N, 2): the place in the last frame that showed each."""
    travel_m: np.ndarray
    """(N, 2): the way that each has lately been seen to go, leaving out jumps over gaps."""
    is_established: np.ndarray
    """Whether each has been counted often enough to be more than a flicker."""
    earlier: np.ndarray
    """The row in the previous frame's tracks, or -1."""
    head: np.ndarray
    """The row in this frame's `Sightings`, or -1."""
    times_counted: np.ndarray
    presence: np.ndarray
    """The share of the last few seconds in which the head was counted."""
    score: np.ndarray
    """The model's mean confidence in the head."""
    age_s: np.ndarray
    unseen_s: np.ndarray
    uncounted_s: np.ndarray
    """The time since the head was last counted, even if it has been seen doubtfully since."""

    @classmethod
    def starting(cls, seen: Sightings, heads: np.ndarray) -> "Tracks":
        """New tracks for these rows of `seen`."""
        count = len(heads)
        return cls(
            points=seen.points[heads],
            velocity=np.zeros((count, 2)),
            doubt=np.full((count, 3), (HEAD_ERROR_M**2, 0, UNKNOWN_SPEED_M_S**2)),
            px_per_m=seen.px_per_m[heads],
            colours=seen.colours[heads],
            origin=seen.points[heads],
            last_seen=seen.points[heads],
            travel_m=np.zeros((count, 2)),
            is_established=np.zeros(count, bool),
            earlier=np.full(count, -1),
            head=heads,
            times_counted=np.ones(count),
            presence=np.ones(count),
            score=seen.scores[heads],
            age_s=np.zeros(count),
            unseen_s=np.zeros(count),
            uncounted_s=np.zeros(count),
        )

    def __len__(self) -> int:
        return len(self.points)

    def where(self, keep: np.ndarray) -> "Tracks":
        return Tracks(*(values[keep] for values in vars(self).values()))

    def joined(self, other: "Tracks") -> "Tracks":
        return Tracks(
            *map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True))
        )

    def carry(self, values: np.ndarray) -> np.ndarray:
        """Reorders the values of the previous frame's tracks for these. New tracks get zeros."""
        zeros = np.zeros((1, *values.shape[1:]), values.dtype)
        return np.concatenate([values, zeros])[self.earlier]

    @property
    def is_seen(self) -> np.ndarray:
        return self.head >= 0

    @property
    def has_moved(self) -> np.ndarray:
        """Posters and tripods never have."""
        return np.hypot(*self.travel_m.T) > MOVED_M

    @property
    def is_sure(self) -> np.ndarray:
        """Whether each is a person beyond fair doubt."""
        return self.has_moved | (self.score > SURE_SCORE)

    @property
    def speed_m_s(self) -> np.ndarray:
        """The speed across the line of sight."""
        return np.hypot(*self.velocity.T) / self.px_per_m
