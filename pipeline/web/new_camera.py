"""Routes for adding a camera.

Whoever can use the pages may not be allowed the server's files or its environment. So a camera
from here has only a network address and a login, and nothing in those is expanded or sent back.
"""

import threading
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field

from ehnet.errors import InputError
from pipeline.capture.probe import probe
from pipeline.config.camera import Camera
from pipeline.config.source import SCHEMES
from pipeline.web.context import Running
from pipeline.web.site_file import SiteFile, SitePath, changing

router = APIRouter(prefix="/api/new-camera", tags=["set-up"])
Text = Annotated[str, Field(max_length=2000)]
_probing = threading.BoundedSemaphore(2)


class NewCamera(BaseModel):
    """A network camera. An empty `username` or `password` is none."""

    name: Text
    source: Text
    username: Text = ""
    password: Annotated[Text, Field(repr=False)] = ""


class AddressTest(BaseModel):
    """The size of the picture that the camera sent, or else the reason why it sent none."""

    size: tuple[int, int] | None = None
    reason: str | None = None


class AddedCamera(BaseModel):
    """The name of the camera that is now running."""

    name: str


@router.post("/test")
def test(path: SitePath, new: NewCamera) -> AddressTest:
    """Fetches one picture from the address, and saves nothing."""
    name, _, camera = _validated(SiteFile(path), new)
    if not _probing.acquire(blocking=False):
        raise HTTPException(429, "other addresses are being tested; try again in a moment")
    try:
        answer = probe(name, camera)
    finally:
        _probing.release()
    if isinstance(answer, str):
        # What follows the first line is a traceback.
        return AddressTest(reason=answer.partition("\n")[0])
    return AddressTest(size=answer)


@router.post("")
def add(path: SitePath, coordinator: Running, new: NewCamera) -> AddedCamera:
    """Writes the camera into cameras.yaml, and starts it."""
    with changing(path) as file:
        name, settings, _ = _validated(file, new)
        file.save(coordinator, {}, {"cameras": {name: settings}})
    return AddedCamera(name=name)


def _validated(file: SiteFile, new: NewCamera) -> tuple[str, dict[str, Any], Camera]:
    name, source = new.name.strip(), new.source.strip()
    if name in file.site.cameras:
        raise InputError(f'Name: there is already a camera "{name}".')
    if not source.lower().startswith(tuple(f"{scheme}://" for scheme in SCHEMES)):
        raise InputError(
            f"Address: it must start with {', '.join(f'{scheme}://' for scheme in SCHEMES)}. "
            f"A file or a USB camera can only be added in {file.path.name}."
        )
    if "${" in source:
        raise InputError(f"Address: environment variables can only be used in {file.path.name}.")
    given = {"source": source, "username": new.username, "password": new.password}
    settings = {key: value for key, value in given.items() if value}
    return name, settings, file.tried(name, settings).cameras[name]
