"""What every engine offers."""

from typing import Protocol

from ehnet.anchors import Floats
from ehnet.images import Picture

SHEET_SIZES = ((288, 160), (512, 192), (512, 288), (768, 432), (1280, 720))
"""Widths and heights, from the smallest, on which every engine is at its quickest."""


class Engine(Protocol):
    """Runs a network on one picture at its own scale."""

    description: str
    threshold: float
    has_sizes: bool
    """Whether the network has learnt the size of a head."""
    concurrency: int
    """How many threads must call at once to keep the hardware busy."""
    batch: int
    """With this many frames in each call of `map`, that many times fewer threads are enough."""

    def __call__(self, picture: Picture, *, is_part: bool = False) -> Floats:
        """The picture's candidate anchors, as in `ehnet.anchors`. Safe from any thread.

        `is_part` says that it was cut out of a picture, so its shape may never come again.
        """
        ...

    def map(self, pictures: list[Picture]) -> list[Floats]:
        """The candidates of each picture."""
        return [self(picture) for picture in pictures]
