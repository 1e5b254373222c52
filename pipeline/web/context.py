"""What the routes need of the running site."""

import time
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from ehnet.images import Picture
from pipeline.config.camera import Camera
from pipeline.result import Result
from pipeline.running.camera_run import CameraRun
from pipeline.running.site_run import SiteRun

STUCK_AFTER_S = 5
CALL_TIMEOUT_S = 20


def is_stalled(run: SiteRun) -> bool:
    return time.monotonic() - run.ticked_at > STUCK_AFTER_S


async def _site(request: Request) -> SiteRun:
    run: SiteRun = request.app.state.run
    if is_stalled(run):
        raise HTTPException(503, "counting has stalled")
    return run


Run = Annotated[SiteRun, Depends(_site)]


async def _camera(run: Run, name: str) -> CameraRun:
    if name not in run.cameras:
        raise HTTPException(404, "no such camera")
    return run.cameras[name]


OneCamera = Annotated[CameraRun, Depends(_camera)]


async def _newest(run: Run, camera: OneCamera) -> tuple[Picture, Result, Camera]:
    if not run.outputs.viewer or not (newest := run.outputs.viewer.newest.get(camera.name)):
        raise HTTPException(404, "the camera has sent no picture yet")
    return newest


Newest = Annotated[tuple[Picture, Result, Camera], Depends(_newest)]
