"""Routes for checking the model on a site's own pictures, and keeping them as labels."""

import json
import os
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

from pipeline.messages.base import Message
from pipeline.runtime import previews
from pipeline.runtime.previews import Still
from pipeline.web.context import NO_PICTURE, OneCamera, Run

router = APIRouter(prefix="/api/cameras/{name}/stills", tags=["checking"])
MAX_UNSAVED = 16
CHECKS = ".checks.json"


class Correction(BaseModel):
    points: Annotated[list[tuple[FiniteFloat, FiniteFloat]], Field(max_length=30_000)]


_unsaved: OrderedDict[str, Still] = OrderedDict()
_saving = threading.Lock()


@router.get("")
def summary(run: Run, camera: OneCamera) -> Message:
    """The model's error on the stills saved so far, and the folder that holds them."""
    folder = _folder(run, camera.name)
    found, true = np.array(list(_checks(folder).values())).reshape(-1, 2).T
    errors = (
        {"mae": np.abs(found - true).mean(), "bias": (found - true).mean()} if len(true) else {}
    )
    return {"stills": len(true), "people": int(true.sum()), "folder": str(folder), **errors}


@router.post("")
def take(run: Run, camera: OneCamera) -> Message:
    """Holds the newest picture for correcting. Returns its id, its size and the model's points."""
    if camera.camera.blur_heads:
        raise HTTPException(409, "heads are blurred on this camera, so they cannot be checked")
    if not (still := run.pool.ask(camera.name, previews.still)):
        raise HTTPException(404, NO_PICTURE)
    still_id = uuid.uuid4().hex
    _unsaved[still_id] = still
    if len(_unsaved) > MAX_UNSAVED:
        _unsaved.popitem(last=False)
    points = still.points.astype(float).round(1).tolist()
    return {"id": still_id, "size": still.size, "points": points}


@router.get("/{still_id}.jpg", response_class=Response)
def picture(camera: OneCamera, still_id: str) -> Response:
    return Response(_still(camera.name, still_id).jpeg, media_type="image/jpeg")


@router.put("/{still_id}")
def save(run: Run, camera: OneCamera, still_id: str, correction: Correction) -> Message:
    """Saves the still with its corrected points, as `crowdwatch train --from` takes them."""
    still, folder = _still(camera.name, still_id), _folder(run, camera.name)
    points = np.array(correction.points).reshape(-1, 2)
    if ((points < 0) | (points > still.size)).any():
        raise HTTPException(422, "a point lies outside the picture")
    with _saving:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{still_id}.jpg").write_bytes(still.jpeg)
        np.savetxt(folder / f"{still_id}.csv", points, "%.1f", ",", header="x,y", comments="")
        checks = _checks(folder) | {still_id: [len(still.points), len(points)]}
        (folder / ".partial").write_text(json.dumps(checks))
        os.replace(folder / ".partial", folder / CHECKS)
    return summary(run, camera)


def _still(camera: str, still_id: str) -> Still:
    still = _unsaved.get(still_id)
    if still is None or still.camera != camera:
        raise HTTPException(404, "this still is no longer held; take a new one")
    return still


def _folder(run: Run, camera: str) -> Path:
    """A name that is not already a plain one gets a checksum, so that no two share a folder."""
    plain = re.sub(r"[^a-z0-9_-]", "_", camera.lower())
    suffix = "" if plain == camera else f".{zlib.crc32(camera.encode()):08x}"
    return run.site.state_dir / "labels" / f"{plain}{suffix}"


def _checks(folder: Path) -> dict[str, list[int]]:
    """For each still that is still there, the model's count and the corrected one."""
    checks = json.loads((folder / CHECKS).read_bytes()) if (folder / CHECKS).exists() else {}
    return {name: counts for name, counts in checks.items() if (folder / f"{name}.jpg").exists()}
