"""Routes for checking the model on a site's own pictures, and keeping them as labels."""

import io
import threading
import time
import uuid
from collections import OrderedDict
from functools import partial
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Response
from PIL import Image
from pydantic import BaseModel, Field, FiniteFloat

from ehnet.images import Picture, to_picture
from ehnet.weights import locate
from pipeline.config.shapes import Point
from pipeline.runtime import stills
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.coordinator import Coordinator
from pipeline.runtime.stills import Still
from pipeline.tuning.runs import trained_on
from pipeline.tuning.scoring import compare, find_heads
from pipeline.tuning.stills import StillsFolder, StillView, left_out_by, views_of
from pipeline.video.privacy import hide
from pipeline.video.snapshot import to_jpeg
from pipeline.web.context import NO_PICTURE, OneCamera, Running
from pipeline.web.replies import returns

router = APIRouter(prefix="/api/cameras/{name}/stills", tags=["checking"])
MAX_UNSAVED = 16
COUNTING_S = 3
"""How long one request goes on counting saved stills."""

LeftOutIfNone = Annotated[float | None, Field(exclude_if=lambda value: value is None)]


class SavedStill(BaseModel):
    """A saved still, with the heads that are labelled and those that the model in use finds."""

    id: str
    saved_at: float
    labelled: int
    found: int
    was_trained_on: bool


class StillsSummary(BaseModel):
    """The error of the model in use on a camera's saved stills, as `crowdwatch eval` gives it.

    There is no `mae` or `bias` with no stills, or while some are `pending`.
    """

    stills: int
    people: int
    folder: str
    model: str
    pending: int
    """How many stills the model has yet to count. Each request counts more of them."""
    saved: list[SavedStill]
    mae: LeftOutIfNone = None
    bias: LeftOutIfNone = None


class HeldStill(BaseModel):
    """A still that is held for correcting, with its size and the model's points in pixels."""

    id: str
    size: tuple[int, int]
    points: list[tuple[float, float]]
    left_out: list[list[Point]]
    """The ignored and hidden areas, in fractions. Points in them are not kept."""


class Correction(BaseModel):
    """The true heads in a still, in pixels."""

    points: Annotated[list[tuple[FiniteFloat, FiniteFloat]], Field(max_length=30_000)]


_unsaved: OrderedDict[tuple[str, str], Still] = OrderedDict()
_counted: dict[tuple[Any, str], dict[str, tuple[int, int]]] = {}
"""For each site and camera: the found and labelled heads, by all that those depend on."""
_counting = threading.Lock()


def folder_of(coordinator: Coordinator, camera: CameraState) -> StillsFolder:
    return StillsFolder(coordinator.site.state_dir, camera.name, camera.camera)


@router.get("")
def summary(coordinator: Running, camera: OneCamera) -> StillsSummary:
    """The error of the model in use on the stills saved so far, and the folder that holds them."""
    site, folder = coordinator.site, folder_of(coordinator, camera)
    examples, trained = folder.examples(), trained_on(site.model)
    model = (site.model, site.device, locate(site.model).stat().st_mtime_ns)
    find, deadline = partial(_find, coordinator, camera.name), time.monotonic() + COUNTING_S
    saved, counts = [], {}
    # One at a time, so that live cameras never lose more than one turn with the model.
    with _counting:
        known = _counted.get((site.state_dir, camera.name), {})
        for example, view in zip(examples, views_of(examples), strict=True):
            saved_at = example.image.stat().st_mtime
            key = repr((model, example.image, saved_at, hash(example.points.tobytes()), view))
            if key in known:
                counts[key] = known[key]
            elif time.monotonic() < deadline:
                found, labelled = compare(find, example, view)
                counts[key] = len(found), len(labelled)
            else:
                continue
            saved.append(
                SavedStill(
                    id=example.image.stem,
                    saved_at=saved_at,
                    found=counts[key][0],
                    labelled=counts[key][1],
                    was_trained_on=str(example.image.relative_to(folder.path.parent)) in trained,
                )
            )
        _counted[site.state_dir, camera.name] = counts
    errors = np.array([still.found - still.labelled for still in saved])
    is_complete = 0 < len(saved) == len(examples)
    return StillsSummary(
        stills=len(examples),
        people=sum(still.labelled for still in saved),
        folder=str(folder.path),
        model=site.model,
        pending=len(examples) - len(saved),
        saved=saved,
        mae=np.abs(errors).mean() if is_complete else None,
        bias=errors.mean() if is_complete else None,
    )


@router.post("")
def take(coordinator: Running, camera: OneCamera) -> HeldStill:
    """Holds the newest picture for correcting. Returns its id, its size and the model's points."""
    _refuse_blurred(camera)
    if not (still := coordinator.pool.ask(camera.name, stills.take)):
        raise HTTPException(404, NO_PICTURE)
    still_id, view = uuid.uuid4().hex, StillView(left_out_by(camera.camera), still.orientation)
    _unsaved[camera.name, still_id] = still
    if len(_unsaved) > MAX_UNSAVED:
        _unsaved.popitem(last=False)
    # The JPEG is counted, and not the frame, since it is the JPEG that will be saved and scored.
    points = find_heads(partial(_find, coordinator, camera.name), _decoded(still), view)
    points = points.clip(0, still.size).round(1)
    return HeldStill(id=still_id, size=still.size, points=points.tolist(), left_out=view.left_out)


@router.get("/{still_id}.jpg", response_class=Response, responses=returns("image/jpeg"))
def picture(camera: OneCamera, still_id: str) -> Response:
    return Response(_held(camera, still_id).jpeg, media_type="image/jpeg")


@router.put("/{still_id}")
def save(
    coordinator: Running, camera: OneCamera, still_id: str, correction: Correction
) -> StillsSummary:
    """Saves the still with its corrected points, as `crowdwatch train --from` takes them."""
    still, points = _held(camera, still_id), np.array(correction.points).reshape(-1, 2)
    if ((points < 0) | (points > still.size)).any():
        raise HTTPException(422, "a point lies outside the picture")
    # What was left out when the still was taken has no labels, whatever is left out now.
    then, now = left_out_by(still.camera), left_out_by(camera.camera)
    view = StillView([*then, *(area for area in now if area not in then)], still.orientation)
    folder_of(coordinator, camera).save(
        still_id, still.jpeg, view.outside(points, still.size), view
    )
    return summary(coordinator, camera)


@router.delete("/{still_id}")
def delete(coordinator: Running, camera: OneCamera, still_id: str) -> StillsSummary:
    """Deletes a saved still and its label."""
    if not folder_of(coordinator, camera).delete(still_id):
        raise HTTPException(404, "no such still is saved")
    return summary(coordinator, camera)


def _find(coordinator: Coordinator, name: str, picture: Picture) -> np.ndarray:
    if (points := coordinator.pool.ask(name, stills.count, picture)) is None:
        raise HTTPException(503, "no machine is counting this camera, so its stills must wait")
    return np.array(points)


def _held(camera: CameraState, still_id: str) -> Still:
    """Returns a still with everything hidden that the camera hides now."""
    _refuse_blurred(camera)
    if not (still := _unsaved.get((camera.name, still_id))):
        raise HTTPException(404, "this still is no longer held; take a new one")
    if all(polygon in still.camera.hide for polygon in camera.camera.hide):
        return still
    picture = _decoded(still).copy()
    hide(picture, camera.camera, still.offset)
    return still._replace(jpeg=to_jpeg(picture, stills.QUALITY))


def _refuse_blurred(camera: CameraState) -> None:
    if camera.camera.blur_heads:
        raise HTTPException(409, "heads are blurred on this camera, so they cannot be checked")


def _decoded(still: Still) -> Picture:
    return to_picture(Image.open(io.BytesIO(still.jpeg)))
