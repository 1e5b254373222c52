"""Routes for drawing a camera's zones, lines, areas and floor marks."""

import hashlib
import secrets
import threading
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel

from ehnet.files import write_atomically
from pipeline.analysis.ground import GroundPlane
from pipeline.analysis.layout import Layout, lay_out
from pipeline.config.editing import shapes_of, with_shapes
from pipeline.config.floor import apply
from pipeline.config.loading import parse_site, read_site_file
from pipeline.config.site import Site
from pipeline.runtime.camera_state import CameraState
from pipeline.web.context import CALL_TIMEOUT_S, OneCamera, Running

router = APIRouter(prefix="/api/cameras/{name}/setup", tags=["set-up"])
GRID_MARGIN_M = 4
_saving = threading.Lock()
_SALT = secrets.token_bytes(32)


class SetupPreview(BaseModel):
    """A camera's geometry in words, and the pieces of a metre grid in fractions of the picture."""

    description: list[str]
    grid: list[list[list[float]]]


class Setup(BaseModel):
    """The shapes of one camera, as the dashboard edits them."""

    version: str
    """Identifies the contents of the file that the shapes were read from."""
    shapes: dict[str, Any]
    """The camera's `ground`, `zones`, `lines`, `ignore` and `hide`, as in cameras.yaml."""


@router.get("")
def read(request: Request, camera: OneCamera) -> Setup:
    path = request.app.state.config
    content = read_site_file(path)
    return Setup(version=_version(content), shapes=_shapes(content, path, camera.name))


@router.post("/preview")
def preview(request: Request, camera: OneCamera, setup: Setup) -> SetupPreview:
    """Validates without saving. Returns the geometry in words, and a metre grid on the picture."""
    _, _, layout = _edit(request.app.state.config, camera, setup)
    if layout is None:
        return SetupPreview(description=[], grid=[])
    grid = _metre_grid(layout.ground, layout.size) if layout.ground else []
    return SetupPreview(description=layout.describe(), grid=grid)


@router.put("")
def save(request: Request, coordinator: Running, camera: OneCamera, setup: Setup) -> Setup:
    """Validates, writes cameras.yaml and applies it."""
    path = request.app.state.config
    with _saving:
        content, site, _ = _edit(path, camera, setup)
        coordinator.check_reconfigurable(site)
        # Through a symbolic link, it is the file behind it that is replaced.
        write_atomically(path.resolve(), content)
        coordinator.calls.submit(partial(coordinator.reconfigure, site)).result(CALL_TIMEOUT_S)
    return Setup(version=_version(content), shapes=shapes_of(site.cameras[camera.name]))


def _edit(path: Path, camera: CameraState, setup: Setup) -> tuple[bytes, Site, Layout | None]:
    content, name = read_site_file(path), camera.name
    if _version(content) != setup.version:
        raise HTTPException(409, f"{path.name} has changed meanwhile; reload this page")
    edited = with_shapes(content, name, _shapes(content, path, name), setup.shapes)
    site = parse_site(edited, path)
    report = camera.last_report
    return edited, site, lay_out(site, name, report.size) if report else None


def _shapes(content: bytes, path: Path, name: str) -> dict[str, Any]:
    cameras = parse_site(content, path).cameras
    if name not in cameras:
        raise HTTPException(409, f"this camera is no longer in {path.name}")
    return shapes_of(cameras[name])


def _version(content: bytes) -> str:
    # Salted, since the file may hold passwords that a plain hash would let someone guess at.
    return hashlib.blake2s(content, key=_SALT).hexdigest()


def _metre_grid(ground: GroundPlane, size: tuple[int, int]) -> list[list[list[float]]]:
    """Pieces of whole-metre lines round the marks, as pairs of fractions of the picture."""
    around = shapely.MultiPoint(ground.marks + ground.origin).buffer(GRID_MARGIN_M)
    left, bottom, right, top = np.rint(around.bounds)
    xs, ys = np.arange(left, right + 1), np.arange(bottom, top + 1)
    nodes = np.stack(np.meshgrid(xs[:100], ys[:100]), -1) - ground.origin
    seen = (apply(ground.floor_to_pixel, nodes.reshape(-1, 2)) / size).reshape(nodes.shape)
    pieces = np.concatenate(
        [
            np.stack(pair, 2).reshape(-1, 2, 2)
            for pair in ((seen[1:], seen[:-1]), (seen[:, 1:], seen[:, :-1]))
        ]
    )
    return pieces[(np.abs(pieces - 0.5) < 2).all((1, 2))].round(4).tolist()
