"""The demo's scene, and the settings of the camera that watches it."""

from typing import Any

from pipeline.simulation.camera import Camera, floor_rectangle
from pipeline.simulation.crowd import Gathering

SECONDS, RATE = 60, 5
CAMERA = Camera(height_m=10, tilt_deg=42, view_deg=66)
CENTRE = (0, 10.5)


def crowd() -> Gathering:
    return Gathering(340, CENTRE, SECONDS, seed=1)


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
