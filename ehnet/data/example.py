"""One labelled picture, and what a label file says about one."""

from dataclasses import dataclass
from pathlib import Path

from ehnet.anchors import Floats


@dataclass(frozen=True, eq=False)
class Example:
    image: Path
    points: Floats
    """(N, 2): x and y of each head, in pixels of the upright picture."""


@dataclass(frozen=True, eq=False)
class Label:
    file: Path
    image_name: str
    """As the label file gives it: perhaps with folders, perhaps without a suffix."""
    points: list[tuple[float, float]]
    size: tuple[int, int] | None = None
