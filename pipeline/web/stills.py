"""Routes for checking the model on a site's own pictures, and keeping them as labels."""

import json
import re
import threading
import uuid
import zlib
from collections import OrderedDict
from pathlib import Path
from typing import Annotated

import numpy as np
from fastapi import APIRouter, HTTPException, Response
from pydantic import BaseModel, Field, FiniteFloat

from ehnet.files import write_atomically
from pipeline.runtime import previews
from pipeline.runtime.previews import Still
from pipeline.web.context import NO_PICTURE, OneCamera, Running
from pipeline.web.replies import returns

router = APIRouter(prefix="/api/cameras/{name}/stills", tags=["checking"])
MAX_UNSAVED = 16
CHECKS = ".checks.json"


LeftOutIfNone = Annotated[float | None, Field(exclude_if=lambda value: value is None)]


class StillsSummary(BaseModel):
    """The model's error on a camera's saved stills. With no stills, there is no `mae` or `bias`."""

    stills: int
    people: int
    folder: str
    mae: LeftOutIfNone = None
    bias: LeftOutIfNone = None


class HeldStill(BaseModel):
    """A still that is held for correcting, with its size and the model's points in pixels."""

    id: str
    size: tuple[int, int]
    points: list[tuple[float, float]]


class Correction(BaseModel):
    """The true heads in a still, in pixels."""

    points: Annotated[list[tuple[FiniteFloat, FiniteFloat]], Field(max_length=30_000)]


_unsaved: OrderedDict[str, Still] = OrderedDict()
_saving = threading.Lock()


@router.get("")
def summary(coordinator: Running, camera: OneCamera) -> StillsSummary:
    """The model's error on the stills saved so far, and the folder that holds them."""
    folder = _folder(coordinator, camera.name)
    found, true = np.array(list(_checks(folder).values())).reshape(-1, 2).T
    return StillsSummary(
        stills=len(true),
        people=int(true.sum()),
        folder=str(folder),
        mae=np.abs(found - true).mean() if len(true) else None,
        bias=(found - true).mean() if len(true) else None,
    )


@router.post("")
def take(coordinator: Running, camera: OneCamera) -> HeldStill:
    """Holds the newest picture for correcting. Returns its id, its size and the model's points."""
    if camera.camera.blur_heads:
        raise HTTPException(409, "heads are blurred on this camera, so they cannot be checked")
    if not (still := coordinator.pool.ask(camera.name, previews.still)):
        raise HTTPException(404, NO_PICTURE)
    still_id = uuid.uuid4().hex
    _unsaved[still_id] = still
    if len(_unsaved) > MAX_UNSAVED:
        _unsaved.popitem(last=False)
    points = still.points.astype(float).round(1).tolist()
    return HeldStill(id=still_id, size=still.size, points=points)


@router.get("/{still_id}.jpg", response_class=Response, responses=returns("image/jpeg"))
def picture(camera: OneCamera, still_id: str) -> Response:
    return Response(_still(camera.name, still_id).jpeg, media_type="image/jpeg")


@router.put("/{still_id}")
def save(
    coordinator: Running, camera: OneCamera, still_id: str, correction: Correction
) -> StillsSummary:
    """Saves the still with its corrected points, as `crowdwatch train --from` takes them."""
    still, folder = _still(camera.name, still_id), _folder(coordinator, camera.name)
    points = np.array(correction.points).reshape(-1, 2)
    if ((points < 0) | (points > still.size)).any():
        raise HTTPException(422, "a point lies outside the picture")
    with _saving:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{still_id}.jpg").write_bytes(still.jpeg)
        np.savetxt(folder / f"{still_id}.csv", points, "%.1f", ",", header="x,y", comments="")
        checks = _checks(folder) | {still_id: [len(still.points), len(points)]}
        write_atomically(folder / CHECKS, json.dumps(checks).encode())
    return summary(coordinator, camera)


def _still(camera: str, still_id: str) -> Still:
    still = _unsaved.get(still_id)
    if still is None or still.camera != camera:
        raise HTTPException(404, "this still is no longer held; take a new one")
    return still


def _folder(coordinator: Running, camera: str) -> Path:
    """A name that is not already a plain one gets a checksum, so that no two share a folder."""
    plain = re.sub(r"[^a-z0-9_-]", "_", camera.lower())
    suffix = "" if plain == camera else f".{zlib.crc32(camera.encode()):08x}"
    return coordinator.site.state_dir / "labels" / f"{plain}{suffix}"


def _checks(folder: Path) -> dict[str, list[int]]:
    """For each still that is still there, the model's count and the corrected one."""
    checks = json.loads((folder / CHECKS).read_bytes()) if (folder / CHECKS).exists() else {}
    return {name: counts for name, counts in checks.items() if (folder / f"{name}.jpg").exists()}
