"""Routes for the cameras' newest pictures."""

import base64
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, Field

from pipeline.runtime import previews
from pipeline.web.context import NO_PICTURE, OneCamera, Running
from pipeline.web.replies import returns

router = APIRouter(prefix="/api", tags=["cameras"])
SMALLEST_PX, LARGEST_PX = 64, 3840
MAX_PICTURES = 256
PATIENCE_S = 1.5


class WantedPicture(BaseModel):
    """One camera's picture, with at most `size` pixels on its longer side."""

    camera: str
    view: previews.Style = "points"
    size: int = Field(640, ge=SMALLEST_PX, le=LARGEST_PX)
    has_frame: int | None = None
    """The frame that the asker shows already, which need not be sent again."""


class WantedPictures(BaseModel):
    """The pictures that one screen shows."""

    pictures: list[WantedPicture] = Field(max_length=MAX_PICTURES)


class PictureReply(BaseModel):
    """A JPEG in base64 and the labels to write on it. It has neither if the asker has this frame.

    It counts as current for another `current_s`, which is negative once it is old.
    `still_points` counts the points that have not moved for hours, and are not ignored.
    """

    frame: int
    current_s: float
    still_points: int
    labels: list[previews.Label]
    jpeg: str | None


@router.get("/cameras/{name}/picture.jpg", response_class=Response, responses=returns("image/jpeg"))
def picture(
    coordinator: Running,
    camera: OneCamera,
    view: previews.Style = "points",
    size: Annotated[int, Query(ge=SMALLEST_PX, le=LARGEST_PX)] = 1280,
) -> Response:
    """The newest picture, with at most `size` pixels on its longer side."""
    if not (found := coordinator.pool.ask(camera.name, previews.picture, view, size)):
        raise HTTPException(404, NO_PICTURE)
    return Response(found.jpeg, media_type="image/jpeg")


@router.post("/pictures")
def pictures(coordinator: Running, body: WantedPictures) -> dict[str, PictureReply | None]:
    """Many cameras' newest pictures, by name. A camera with no picture gives null.

    One whose picture is not ready in time is left out, so that it does not hold up the others.
    """
    replies: dict[str, PictureReply | None] = {}
    deadline = time.monotonic() + PATIENCE_S

    def fetch(wanted: list[WantedPicture]) -> None:
        for each in wanted:
            if time.monotonic() < deadline:
                options = (each.view, each.size, each.has_frame)
                found = coordinator.pool.ask(
                    each.camera, previews.picture, *options, draws_labels=False
                )
                replies[each.camera] = _reply(found) if found else None

    by_machine = defaultdict(list)
    for wanted in body.pictures:
        if camera := coordinator.cameras.get(wanted.camera):
            by_machine[camera.machine].append(wanted)
    threads = ThreadPoolExecutor(max(1, len(by_machine)), "pictures")
    done, _ = wait([threads.submit(fetch, each) for each in by_machine.values()], PATIENCE_S)
    threads.shutdown(wait=False)
    for future in done:
        future.result()
    return dict(replies)


def _reply(found: previews.Preview) -> PictureReply:
    jpeg = base64.b64encode(found.jpeg).decode() if found.jpeg else None
    return PictureReply(
        frame=found.frame,
        current_s=round(found.current_s, 2),
        still_points=found.still_points,
        labels=found.labels,
        jpeg=jpeg,
    )
