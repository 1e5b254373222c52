"""A camera's zones and ignored areas, laid out for the size of its picture."""

import contextlib
from dataclasses import dataclass

import numpy as np
import shapely

from ehnet.counter import Heads
from ehnet.errors import InputError
from pipeline.analysis.density import LocalDensity
from pipeline.analysis.ground import GroundPlane
from pipeline.config.base import Problem
from pipeline.config.camera import Camera
from pipeline.config.floor import apply
from pipeline.config.orientation import Orientation
from pipeline.config.shapes import Zone
from pipeline.config.site import Site


@dataclass(frozen=True)
class Region:
    """One zone as a shape that people can be tested against, with its area."""

    shape: shapely.Geometry
    """It is in metres on the floor if the camera has a ground plane, and otherwise in pixels."""
    area_m2: float | None
    unseen_m2: float = 0
    """Floor left out of the area, since a head above it would be off the picture or ignored."""
    local: LocalDensity | None = None

    def holds(self, places: np.ndarray) -> np.ndarray:
        return shapely.intersects_xy(self.shape, places[:, 0], places[:, 1])


class Layout:
    """A camera's ground plane, zones and ignored areas, for one size of picture.

    If the settings do not fit, it raises `Problem` with a path below the camera's section.
    """

    def __init__(
        self, camera: Camera, size: tuple[int, int], orientation: Orientation | None = None
    ) -> None:
        self.size = size
        self.orientation = orientation or Orientation.given(camera.rotate, camera.aspect, size)
        stretch = self.orientation.stretch
        try:
            self.ground = GroundPlane(camera.ground, size, stretch) if camera.ground else None
        except Problem as problem:
            raise Problem(str(problem), "ground", *problem.path) from None
        self._ignored = shapely.union_all([self._outline(polygon) for polygon in camera.ignore])
        shapely.prepare(self._ignored)
        self.regions = {name: self._region(name, zone) for name, zone in camera.zones.items()}

    def without_ignored(self, heads: Heads) -> Heads:
        if self._ignored.is_empty:
            return heads
        return heads.where(~self.is_ignored(heads.points))

    def is_ignored(self, pixels: np.ndarray) -> np.ndarray:
        return shapely.intersects_xy(self._ignored, *pixels.T)

    def places(self, heads: np.ndarray) -> np.ndarray:
        """Returns where people stand or, with no ground plane, their heads. Zones go by this."""
        return self.ground.standing(heads) if self.ground else heads

    def describe(self) -> list[str]:
        """Returns the pose and the areas in words, for an installer to compare with the site."""
        lines = []
        if self.ground:
            pose = self.ground.pose
            lines.append(
                f"the camera is {pose.height_m:.1f} m high, tilted {pose.tilt_deg:.0f}° down, "
                f"and sees {pose.view_deg:.0f}° across"
            )
        for name, region in self.regions.items():
            line = f"{name}: {region.area_m2:.1f} m²" if region.area_m2 else f"{name}: no area"
            if region.unseen_m2 >= 0.05:
                line += f", leaving out {region.unseen_m2:.1f} m² where no head can be seen"
            lines.append(line)
        return lines

    def _outline(self, polygon: list[tuple[float, float]]) -> shapely.Polygon:
        return shapely.Polygon(np.multiply(polygon, self.size))

    def _region(self, name: str, zone: Zone) -> Region:
        shape = self._outline(zone.polygon)
        if not self.ground:
            shapely.prepare(shape)
            return Region(shape, zone.area_m2)
        floor = _mapped(shape, self.ground.pixel_to_floor)
        # Dividing by floor on which nobody can be seen would understate the density.
        overhead = _mapped(floor, np.linalg.inv(self.ground.head_to_floor))
        watched = shapely.box(0, 0, *self.size).difference(self._ignored)
        seen = _mapped(overhead.intersection(watched), self.ground.head_to_floor)
        if seen.area < 0.05 * floor.area:
            message = "the heads of people who stand here are outside the picture, or ignored"
            raise Problem(message, "zones", name, "polygon")
        shapely.prepare(seen)
        unseen = max(0, floor.area - seen.area)
        return Region(seen, zone.area_m2 or seen.area, unseen, LocalDensity(seen))


def head_sizes(
    camera: Camera, size: tuple[int, int], orientation: Orientation, points: np.ndarray
) -> np.ndarray | None:
    """Returns the heights that `ground` gives to heads at these points, in upright pixels."""
    with contextlib.suppress(Problem):  # The camera's analyzer reports it.
        if camera.ground:
            share = GroundPlane(camera.ground, size, orientation.stretch).head_share(points)
            return share * max(orientation.upright_size(size))
    return None


def lay_out(
    site: Site, name: str, size: tuple[int, int], orientation: Orientation | None = None
) -> Layout:
    """Returns a camera's layout, or raises an `InputError` that names the line at fault."""
    try:
        return Layout(site.cameras[name], size, orientation)
    except Problem as problem:
        raise InputError(
            site.origin.explain(("cameras", name, *problem.path), str(problem))
        ) from None


def _mapped(shape: shapely.Geometry, matrix: np.ndarray) -> shapely.Geometry:
    return shapely.transform(shape, lambda points: apply(matrix, points))
