"""The settings that say which way up a camera's picture is, and what shape its view has."""

import re
from typing import Annotated, Literal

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
