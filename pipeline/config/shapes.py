"""Zones, lines and floor marks. Places in the picture are fractions of its width and height."""

from typing import Annotated, Literal, Self

import numpy as np
import shapely
from pydantic import AfterValidator, Field, model_validator

from pipeline.config.base import Positive, Section
from pipeline.config.floor import FloorMap

Point = tuple[float, float]


def _fractions(points: list[Point]) -> list[Point]:
    for x, y in points:
        if not (0 <= x <= 1 and 0 <= y <= 1):
            raise ValueError(
                f"[{x:g}, {y:g}] is outside 0 to 1; give fractions of the picture's width and "
                "height, not pixels"
            )
    return points


def _simple(points: list[Point]) -> list[Point]:
    if shapely.MultiPoint(points).convex_hull.area < 1e-8:
        raise ValueError("the polygon has no area")
    if not shapely.Polygon(points).is_valid:
        raise ValueError("the polygon crosses itself; list its corners in order round the edge")
    return points


Places = Annotated[list[Point], AfterValidator(_fractions)]
Polygon = Annotated[Places, Field(min_length=3, max_length=500), AfterValidator(_simple)]


class Zone(Section):
    """An area in which people are counted on their own."""

    polygon: Polygon
    area_m2: Positive | None = None
    capacity: Positive | None = None
    scale: Literal["walkway", "queue"] = "walkway"
    safety: bool = False
    flow: bool = False
    dwell: bool = False


class Line(Section):
    """A line over which crossings are counted."""

    points: Annotated[Places, Field(min_length=2, max_length=2)]

    @model_validator(mode="after")
    def _has_length(self) -> Self:
        if self.points[0] == self.points[1]:
            raise ValueError("the two ends are the same point")
        return self


class Ground(Section):
    """Marks on the floor, each given in the picture and in metres."""

    image: Annotated[Places, Field(min_length=4, max_length=100)]
    metres: list[Point]
    camera_height_m: Positive | None = None
    head_height_m: Annotated[float, Field(ge=0, le=2.5)] = 1.6

    @model_validator(mode="after")
    def _marks_agree(self) -> Self:
        if len(self.image) != len(self.metres):
            raise ValueError(f"image has {len(self.image)} marks but metres has {len(self.metres)}")
        if self.camera_height_m and self.camera_height_m < self.head_height_m + 0.5:
            raise ValueError("the camera must be at least 0.5 m above people's heads")
        self.floor_map()
        return self

    def floor_map(self) -> FloorMap:
        return FloorMap(np.array(self.image), np.array(self.metres))
