"""What the routes need of the running site."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.coordinator import Coordinator

CALL_TIMEOUT_S = 20
NO_PICTURE = "the camera has sent no picture yet"


async def _coordinator(request: Request) -> Coordinator:
    coordinator: Coordinator = request.app.state.coordinator
    if coordinator.is_stalled:
        raise HTTPException(503, "counting has stalled")
    return coordinator


Running = Annotated[Coordinator, Depends(_coordinator)]


async def _camera(coordinator: Running, name: str) -> CameraState:
    if name not in coordinator.cameras:
        raise HTTPException(404, "no such camera")
    return coordinator.cameras[name]


OneCamera = Annotated[CameraState, Depends(_camera)]
