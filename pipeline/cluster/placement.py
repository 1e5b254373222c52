"""Which worker has which camera. Ray places the workers, but knows nothing of cameras."""

from collections.abc import Callable, Collection, Hashable
from typing import TypeVar

Holder = TypeVar("Holder", bound=Hashable)

DECODING_FRAMES = 3
"""Decoding a stream takes about as long as analysing this many of its frames a second."""
MEGAPIXELS_A_CORE = 45
GPU_GAIN = 2.5
"""Beside a GPU the cores only decode."""
WORTH_A_MOVE = 0.9


def load(size: tuple[int, int] | None, fps: float | None) -> float:
    """In analysed megapixels a second. A camera not yet seen is taken for 1080p."""
    width, height = size or (1920, 1080)
    return width * height / 1e6 * ((25 if fps is None else fps) + DECODING_FRAMES)


def rated_capacity(cores: float, *, has_gpu: bool) -> float:
    return cores * MEGAPIXELS_A_CORE * (GPU_GAIN if has_gpu else 1)


def revised_capacity(capacity: float, cameras: list[tuple[float, bool]]) -> float:
    """From each camera's achieved load, and whether it is losing frames.

    An overloaded worker shows what it can really do, whatever its cores promised. A few cameras
    that lose frames show only that they, or their network, are at fault.
    """
    done = sum(achieved for achieved, _ in cameras)
    is_full = sum(achieved for achieved, is_losing in cameras if is_losing) > done / 2
    return done if is_full else max(capacity, done)


def share_out(
    loads: dict[str, float],
    capacities: dict[Holder, float],
    before: dict[str, Holder],
    may_take: Callable[[Holder, str], bool],
    movable: Collection[str],
) -> dict[str, Holder]:
    """Every worker about equally full. A move costs seconds of counts, so it must clearly help."""
    placed, used = dict(before), dict.fromkeys(capacities, 0.0)
    for name, holder in placed.items():
        used[holder] += loads[name]

    def fullness(holder: Holder, extra: float = 0) -> float:
        return (used[holder] + extra) / capacities[holder]

    def place(name: str, below: float) -> bool:
        able = (holder for holder in capacities if may_take(holder, name))
        best = min(able, key=lambda holder: fullness(holder, loads[name]), default=None)
        if best is None or fullness(best, loads[name]) >= below:
            return False
        if name in placed:
            used[placed[name]] -= loads[name]
        placed[name], used[best] = best, used[best] + loads[name]
        return True

    def relieve(holder: Holder) -> bool:
        names = [name for name in movable if placed.get(name) == holder]
        return any(place(name, WORTH_A_MOVE * fullness(holder)) for name in names)

    for name in sorted(loads, key=lambda name: -loads[name]):
        if name not in placed:
            place(name, float("inf"))
    while any(map(relieve, sorted(capacities, key=fullness, reverse=True))):
        pass
    return placed
