"""Which worker has which camera. Ray places the workers, but knows nothing of cameras."""

from collections.abc import Callable, Collection, Hashable
from typing import TypeVar

WorkerId = TypeVar("WorkerId", bound=Hashable)

DECODING_FRAMES = 3
"""Decoding a stream takes about as long as analysing this many of its frames a second."""
MEGAPIXELS_A_CORE = 45
GPU_GAIN = 2.5
"""A core can feed this many times as many cameras when a GPU does the counting."""
WORTH_A_MOVE = 0.9


def load(size: tuple[int, int] | None, fps: float | None) -> float:
    """Returns a camera's load in megapixels a second. One not yet seen is taken to be 1080p."""
    width, height = size or (1920, 1080)
    return width * height / 1e6 * ((25 if fps is None else fps) + DECODING_FRAMES)


def rated_capacity(cores: float, *, has_gpu: bool) -> float:
    return cores * MEGAPIXELS_A_CORE * (GPU_GAIN if has_gpu else 1)


def revised_capacity(capacity: float, cameras: list[tuple[float, bool]]) -> float:
    """Revises a worker's capacity from each camera's achieved load and whether it loses frames.

    An overloaded worker shows what it can really do, whatever its cores promised. A few cameras
    that lose frames show only that they, or their network, are at fault.
    """
    done = sum(achieved for achieved, _ in cameras)
    is_full = sum(achieved for achieved, is_losing in cameras if is_losing) > done / 2
    return done if is_full else max(capacity, done)


def place_cameras(
    loads: dict[str, float],
    capacities: dict[WorkerId, float],
    before: dict[str, WorkerId],
    may_take: Callable[[WorkerId, str], bool],
    movable: Collection[str],
) -> dict[str, WorkerId]:
    """Returns the worker for each camera, so that all workers are about equally full.

    A move costs seconds of counts, so a camera in `before` moves only if that clearly helps.
    """
    placed, used = dict(before), dict.fromkeys(capacities, 0.0)
    for name, worker in placed.items():
        used[worker] += loads[name]

    def fullness(worker: WorkerId, extra: float = 0) -> float:
        return (used[worker] + extra) / capacities[worker]

    def place(name: str, below: float) -> bool:
        able = (worker for worker in capacities if may_take(worker, name))
        best = min(able, key=lambda worker: fullness(worker, loads[name]), default=None)
        if best is None or fullness(best, loads[name]) >= below:
            return False
        if name in placed:
            used[placed[name]] -= loads[name]
        placed[name], used[best] = best, used[best] + loads[name]
        return True

    def relieve(worker: WorkerId) -> bool:
        names = [name for name in movable if placed.get(name) == worker]
        return any(place(name, WORTH_A_MOVE * fullness(worker)) for name in names)

    for name in sorted(loads, key=lambda name: -loads[name]):
        if name not in placed:
            place(name, float("inf"))
    while any(map(relieve, sorted(capacities, key=fullness, reverse=True))):
        pass
    return placed
