"""What the routes need of the running site."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from pipeline.running.camera_run import CameraRun
from pipeline.running.site_run import SiteRun

CALL_TIMEOUT_S = 20
NO_PICTURE = "the camera has sent no picture yet"


async def _site(request: Request) -> SiteRun:
    run: SiteRun = request.app.state.run
    if run.is_stalled:
        raise HTTPException(503, "counting has stalled")
    return run


Run = Annotated[SiteRun, Depends(_site)]


async def _camera(run: Run, name: str) -> CameraRun:
    if name not in run.cameras:
        raise HTTPException(404, "no such camera")
    return run.cameras[name]


OneCamera = Annotated[CameraRun, Depends(_camera)]
