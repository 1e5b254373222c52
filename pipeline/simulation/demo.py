"""The demo's scene, and the settings of the camera that watches it."""

from typing import Any

import numpy as np

from pipeline.simulation.camera import Camera
from pipeline.simulation.crowd import Gathering

SECONDS, RATE = 60, 5
CAMERA = Camera(height_m=10, tilt_deg=42, view_deg=66)
CENTRE = (0, 10.5)


def crowd() -> Gathering:
    return Gathering(340, CENTRE, SECONDS, seed=1)


def floor_rectangle(
    camera: Camera, centre: tuple[float, float], size_m: tuple[float, float]
) -> Any:
    """Its corners as a `ground` section. `image` alone serves as a zone's polygon."""
    metres = centre + np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * size_m / 2
    image = camera.project(metres)[:, :2] / camera.size
    return {"image": image.round(4).tolist(), "metres": metres.tolist()}


def camera_settings() -> dict[str, Any]:
    return {
        "realtime": True,
        "caption": "SIMULATED CROWD",
        "ground": floor_rectangle(CAMERA, CENTRE, (12, 9)),
        "zones": {
            "meeting point": {
                "polygon": floor_rectangle(CAMERA, CENTRE, (11, 8))["image"],
                "scale": "queue",
                "safety": True,
            }
        },
        "alerts": [{"zone": "meeting point", "metric": "density", "above": 2.5}],
    }
