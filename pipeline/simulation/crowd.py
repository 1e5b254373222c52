"""Where simulated people are at each moment."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator


@dataclass(frozen=True)
class People:
    """A simulated crowd at one moment."""

    ids: np.ndarray
    """(N,): a person keeps their number, and with it their height and clothes."""
    floor: np.ndarray
    """(N, 2) in metres."""
    stride: np.ndarray
    """(N, 2): from the middle of the body to the left foot, in metres."""


def standing_places(
    low: np.ndarray, high: np.ndarray, density: float, rng: Generator
) -> np.ndarray:
    """Irregular places in a rectangle, `density` to the square metre, with no two on one spot."""
    pitch = (2 / 3**0.5 / density) ** 0.5
    xs, ys = np.meshgrid(
        np.arange(low[0], high[0], pitch), np.arange(low[1], high[1], pitch * 3**0.5 / 2)
    )
    xs[::2] += pitch / 2
    places = np.column_stack([xs.ravel(), ys.ravel()])
    return places + rng.uniform(-1, 1, places.shape) * max(pitch - 0.32, 0.1) / 2


class Gathering:
    """People walk in, pack round a meeting point, wait, and leave the way they came."""

    def __init__(self, count: int, centre: tuple[float, float], seconds: float, seed: int) -> None:
        rng = np.random.default_rng(seed)
        around = standing_places(np.full(2, -12), np.full(2, 12), 3.6, rng)
        around = around[np.argsort(np.hypot(*(around * (0.75, 1)).T))[:count]]
        distance = np.hypot(*around.T)[:, None]
        self.places = centre + around * (1 + (distance / distance.max()) ** 3 * 0.35)
        angle = np.arctan2(around[:, 1], around[:, 0]) + rng.normal(0, 0.25, count)
        self.outward = np.column_stack([np.cos(angle), np.sin(angle)])
        self.speed = rng.uniform(1.1, 1.6, count)
        order = np.linspace(0, 1, count) + rng.normal(0, 0.04, count)
        self.arrives = seconds * (0.1 + 0.4 * order)
        self.leaves = seconds * (0.75 - 0.17 * order)

    def at(self, time: float) -> People:
        away_m = self.speed * np.maximum(self.arrives - time, time - self.leaves).clip(0)
        ids = np.arange(len(away_m))
        sway = 0.04 * np.sin(time * self.speed + ids)[:, None]
        floor = self.places + self.outward * (away_m[:, None] + sway)
        return People(ids, floor, self.outward * 0.28 * np.sin(away_m * 4.4)[:, None])


class Stream:
    """Lanes of people who walk along x at a steady density, each lane at its own speed.

    They leave one end of the rectangle and come in at the other, so keep both ends out of sight.
    """

    def __init__(
        self,
        low: tuple[float, float],
        high: tuple[float, float],
        density: float,
        seed: int,
        *,
        speed: float = 1.2,
        against: float = 0,
    ) -> None:
        """`against` is the share of the rectangle's depth in which people walk the other way."""
        rng = np.random.default_rng(seed)
        self.start = standing_places(np.array(low), np.array(high), density, rng)
        self.left, self.length = low[0], high[0] - low[0]
        depth = (self.start[:, 1] - low[1]) / (high[1] - low[1])
        self.velocity = speed * (1 + 0.15 * np.sin(9 * depth)) * np.where(depth < against, -1, 1)
        self.velocity *= rng.normal(1, 0.02, len(depth))

    def at(self, time: float) -> People:
        walked = self.velocity * time
        ids = np.arange(len(walked))
        x = self.left + (self.start[:, 0] - self.left + walked) % self.length
        stride = np.column_stack([0.28 * np.sin(walked * 4.4 + ids), np.zeros(len(ids))])
        return People(ids, np.column_stack([x, self.start[:, 1]]), stride)


def standing(floor: np.ndarray) -> People:
    return People(np.arange(len(floor)), floor, np.zeros_like(floor))
