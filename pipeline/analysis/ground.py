"""Where the camera is, and so where a person stands whose head is at a given pixel."""

from dataclasses import dataclass

import cv2
import numpy as np

from pipeline.config.base import Problem
from pipeline.config.floor import FloorMap, apply
from pipeline.config.shapes import Ground

VIEWS_DEG = (8, 135)
CLICK_ERROR = 0.001
"""How well a mark is placed, as a fraction of the picture's longer side."""
MAX_POSE_MISFIT = 0.01
HEIGHT_ERROR = 0.01
MAX_DENSITY_DOUBT = 1.12
HEAD_M = 0.24


@dataclass(frozen=True)
class Pose:
    """Where a camera hangs and how it looks at the floor."""

    above: np.ndarray
    """The place on the floor under the camera."""
    height_m: float
    tilt_deg: float
    view_deg: float
    """The angle of view across the picture's longer side."""
    misfit: float
    """The marks' summed squared error, in the units of CLICK_ERROR."""


class GroundPlane:
    """Maps heads in one camera's picture to the places on the floor where those people stand.

    Places are in metres from `origin`. The picture is too narrow by the factor `stretch`. It
    assumes no lens distortion.
    """

    def __init__(self, ground: Ground, size: tuple[int, int], stretch: float = 1) -> None:
        floor = ground.floor_map()
        self.origin, self.marks = floor.origin, floor.metres
        self.head_height_m = ground.head_height_m
        self.pose = _choose_pose(_possible_poses(floor, (size[0] * stretch, size[1])), ground)
        self.pixel_to_floor = floor.matrix @ np.diag([1 / size[0], 1 / size[1], 1])
        # The ray through a head meets the floor beyond the person. Similar triangles give how far
        # that point has to be pulled back toward the camera.
        shrink = 1 - ground.head_height_m / self.pose.height_m
        toward_camera = np.diag([shrink, shrink, 1])
        toward_camera[:2, 2] = (1 - shrink) * self.pose.above
        self.head_to_floor = toward_camera @ self.pixel_to_floor
        self.floor_to_pixel = np.linalg.inv(self.pixel_to_floor)

    def standing(self, heads: np.ndarray) -> np.ndarray:
        """Takes heads (N, 2) in pixels, and returns where those people stand."""
        return apply(self.head_to_floor, heads)

    def head_share(self, heads: np.ndarray) -> np.ndarray:
        """Returns the heights of heads there, as a share of the picture's longer side.

        Beyond the horizon they are NaN.
        """
        pose = self.pose
        away_m = np.hypot(*(self.standing(heads) - pose.above).T)
        distance_m = np.hypot(away_m, pose.height_m - self.head_height_m)
        return HEAD_M / distance_m * 0.5 / np.tan(np.radians(pose.view_deg) / 2)


def _possible_poses(floor: FloorMap, size: tuple[float, float]) -> list[Pose]:
    """Returns the best pose for each of 400 focal lengths, since the lens is not known."""
    marks = np.column_stack([floor.metres, np.zeros(len(floor.metres))])
    seen = (floor.image - 0.5) * size / max(size)
    poses = []
    longest, shortest = 0.5 / np.tan(np.radians(VIEWS_DEG) / 2)
    for focal in np.geomspace(longest, shortest, 400):
        lens, none = np.diag([focal, focal, 1]), np.zeros(4)
        _, turn, shift = cv2.solvePnP(marks, seen, lens, none, flags=cv2.SOLVEPNP_SQPNP)
        turn, shift = cv2.solvePnPRefineLM(marks, seen, lens, none, turn, shift)
        errors = cv2.projectPoints(marks, turn, shift, lens, none)[0][:, 0] - seen
        rotation = np.asarray(cv2.Rodrigues(turn)[0], float)
        place = -rotation.T @ shift.ravel()
        tilt = np.degrees(np.arcsin(np.clip(-rotation[2, 2] * np.sign(place[2]), -1, 1)))
        view = np.degrees(2 * np.arctan(0.5 / focal))
        misfit = np.square(errors / CLICK_ERROR).sum()
        poses.append(Pose(place[:2], abs(float(place[2])), float(tilt), float(view), float(misfit)))
    return poses


def _choose_pose(poses: list[Pose], ground: Ground) -> Pose:
    allowed = len(ground.image) * (MAX_POSE_MISFIT / CLICK_ERROR) ** 2
    best = min(poses, key=lambda pose: pose.misfit)
    if best.misfit > allowed:
        raise Problem("no camera sees these marks this way; check their order and distances")
    if stated := ground.camera_height_m:
        fitted = min(
            poses, key=lambda p: p.misfit + ((p.height_m / stated - 1) / HEIGHT_ERROR) ** 2
        )
        if fitted.misfit > allowed or abs(fitted.height_m / stated - 1) > 0.1:
            message = f"this contradicts the marks, which give about {best.height_m:.1f} m"
            raise Problem(message, "camera_height_m")
        return Pose(fitted.above, stated, fitted.tilt_deg, fitted.view_deg, fitted.misfit)
    heights = np.array([pose.height_m for pose in poses if pose.misfit <= best.misfit + 4])
    if heights.max() < ground.head_height_m + 0.5:
        raise Problem(
            f"the marks put the camera only {best.height_m:.1f} m up; check the distances"
        )
    density_factors = (1 - ground.head_height_m / heights).clip(0.01) ** 2
    if density_factors.max() > MAX_DENSITY_DOUBT * density_factors.min():
        raise Problem("the marks cannot tell how high the camera is; add camera_height_m")
    return best
