"""What the routes need of the running site."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.coordinator import Coordinator

CALL_TIMEOUT_S = 20
NO_PICTURE = "the camera has sent no picture yet"


async def _site(request: Request) -> Coordinator:
    run: Coordinator = request.app.state.run
    if run.is_stalled:
        raise HTTPException(503, "counting has stalled")
    return run


Run = Annotated[Coordinator, Depends(_site)]


async def _camera(run: Run, name: str) -> CameraState:
    if name not in run.cameras:
        raise HTTPException(404, "no such camera")
    return run.cameras[name]


OneCamera = Annotated[CameraState, Depends(_camera)]
