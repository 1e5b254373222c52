"""The settings that say which way up a camera's picture is, and what shape its view has."""

import re
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import PlainValidator

WIDEST = 8


def _rotation(value: object) -> int | str:
    text = str(value).strip().lower().removesuffix("°")
    if text == "auto":
        return text
    if text not in ("0", "90", "180", "270", "-90"):
        raise ValueError("must be auto, 0, 90, 180 or 270")
    return int(text) % 360


def _aspect(value: object) -> float | str:
    text = str(value).strip().lower()
    if text == "auto":
        return text
    sides = re.fullmatch(r"(\d+(?:\.\d+)?)(?:\s*[:/x]\s*(\d+(?:\.\d+)?))?", text)
    width, height = (float(sides[1]), float(sides[2] or 1)) if sides else (0, 0)
    if not 0 < height / WIDEST <= width <= height * WIDEST:
        raise ValueError(f'must be auto, or a shape from "1:{WIDEST}" to "{WIDEST}:1", like "16:9"')
    return width / height


Rotation = Annotated[int | Literal["auto"], PlainValidator(_rotation)]
"""The clockwise turn, in degrees, that makes the picture upright."""
Aspect = Annotated[float | Literal["auto"], PlainValidator(_aspect)]
"""The true width of the view over its height, as the camera sends it."""


class Orientation(NamedTuple):
    """How to get from a camera's picture to an upright one with square pixels."""

    turn: int = 0
    """Clockwise, in degrees."""
    stretch: float = 1.0
    """The factor by which the picture as it is sent is too narrow. It is undone before turning."""

    @classmethod
    def given(cls, rotate: Rotation, aspect: Aspect, size: tuple[int, int]) -> "Orientation":
        """Returns what the settings say. `auto` leaves the picture as it is."""
        stretch = 1.0 if aspect == "auto" else aspect * size[1] / size[0]
        return cls(0 if rotate == "auto" else rotate, 1.0 if abs(stretch - 1) < 0.02 else stretch)

    def describe(self) -> str:
        steps = [f"stretched to {self.stretch:.0%} of its width"] * (self.stretch != 1)
        steps += [f"turned {self.turn}° clockwise"] * (self.turn != 0)
        if not steps:
            return "The picture is upright and has its true shape."
        return f"For counting, the picture is {' and '.join(steps)}."

    def matrix(self, size: tuple[int, int]) -> np.ndarray:
        """Returns the 3 x 3 map from pixels as sent to upright ones. No side gets shorter."""
        width, height = self._stretched(size)
        turns = {
            0: [[1, 0, 0], [0, 1, 0]],
            90: [[0, -1, height], [1, 0, 0]],
            180: [[-1, 0, width], [0, -1, height]],
            270: [[0, 1, 0], [-1, 0, width]],
        }
        turn = np.array([*turns[self.turn], [0, 0, 1]], float)
        return turn @ np.diag([width / size[0], height / size[1], 1])

    def upright_size(self, size: tuple[int, int]) -> tuple[int, int]:
        width, height = self._stretched(size)
        return (height, width) if self.turn % 180 else (width, height)

    def upright(self, picture: np.ndarray) -> np.ndarray:
        import cv2  # Imported here, since reading cameras.yaml should not wait for it.

        if self.stretch != 1:
            picture = cv2.resize(picture, self._stretched((picture.shape[1], picture.shape[0])))
        return np.ascontiguousarray(np.rot90(picture, -self.turn // 90))

    def _stretched(self, size: tuple[int, int]) -> tuple[int, int]:
        return round(size[0] * max(1, self.stretch)), round(size[1] / min(1, self.stretch))
