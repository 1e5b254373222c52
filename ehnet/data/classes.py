"""Decides what a labelled box is round, and so where its head is."""

import math
import re
from dataclasses import dataclass

from ehnet.data.example import Shape

HEAD_WORDS = {"head", "heads", "face", "faces"}
DOT_PX = 2
"""Tools without points stand in for one with a box this small."""


@dataclass(frozen=True)
class Classes:
    """The classes that the user calls heads or whole bodies. If any is, the others are ignored."""

    heads: tuple[str, ...] = ()
    bodies: tuple[str, ...] = ()

    def head_of(self, shape: Shape) -> tuple[float, float, float] | None:
        """The head's x, y and height, or None if the shape is not a person."""
        kind, x, y, width, height = shape
        is_body, is_head = (_is_among(kind, names) for names in (self.bodies, self.heads))
        if kind and (self.heads or self.bodies) and not (is_body or is_head):
            return None
        if math.isnan(width):
            return x, y, height
        if max(width, height) <= DOT_PX:
            return x, y, math.nan
        if is_body:
            # A standing body is about 7.5 heads tall. One that is cut off is about 3 heads wide.
            head_px = max(height / 7.5, min(width / 3, height / 2))
            return x, y - height / 2 + head_px / 2, math.nan
        if is_head or HEAD_WORDS & {w.lower() for w in re.findall("[A-Z]?[a-z]+|[A-Z]+", kind)}:
            return x, y, height
        raise ValueError(
            f"is a box labelled {kind!r} round a head or a whole body? Say which, with --heads "
            f"{kind!r} or --bodies {kind!r}. Classes that you do not name are then ignored"
        )

    def absent_from(self, kinds: set[str]) -> list[str]:
        """The named classes that no label has, which are probably mistyped."""
        return [name for name in self.heads + self.bodies if not _is_among(name, tuple(kinds))]


def _is_among(kind: str, names: tuple[str, ...]) -> bool:
    return kind.casefold() in {str(name).casefold() for name in names}
