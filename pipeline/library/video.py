"""Counting one video file from Python."""

import logging
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from os import PathLike, fspath
from pathlib import Path
from typing import Literal

import numpy as np

from ehnet.errors import InputError
from pipeline.alerts.manager import AlertManager
from pipeline.analysis.result import FrameResult
from pipeline.capture.protocol import SourceEnded
from pipeline.capture.recording_start import recording_start
from pipeline.concurrency.call_queue import CallQueue
from pipeline.config.camera import Camera
from pipeline.config.loading import build_site
from pipeline.inference.model import HeadFinder, ModelSpec
from pipeline.runtime.protocol import CameraAssignment, FrameReport, WorkerSettings
from pipeline.runtime.worker import Worker

log = logging.getLogger(__name__)

CAMERA = "video"


@dataclass(frozen=True, eq=False)
class CountedFrame:
    """The people in one analysed frame of a video."""

    frame: int
    """The index among all of the video's frames, from 0."""
    pts: float
    """Seconds since the first frame."""
    at: datetime | None
    """When the frame was recorded, or None if the video's start is unknown."""
    count: int | None
    """None if nothing can be seen in the frame. `fault` then says why."""
    points: np.ndarray
    """(N, 2): the x and y of each head, in pixels of the upright picture."""
    scores: np.ndarray
    """(N,): the model's confidence in each head, from 0 to 1."""
    fault: str | None


def count_video(
    path: str | PathLike[str],
    fps: float | Literal["all"] = 5,
    *,
    start: datetime | None = None,
    model: str | PathLike[str] = "fast",
    device: str = "auto",
    counter: HeadFinder | None = None,
) -> Generator[CountedFrame, None, None]:
    """Yields `fps` counted frames for each second of a video file, in order.

    `start` is when the recording began. Without it, that is taken from a date and time in the
    file's name, or else from its container. A time with no offset is this machine's local time.
    `counter` replaces the model. A file that is not a video raises `InputError`.
    """
    settings = {"source": fspath(path), "fps": fps}
    site = build_site(
        {"model": fspath(model), "device": device, "cameras": {CAMERA: settings}}, Path()
    )
    camera = site.cameras[CAMERA]
    if camera.source.live:
        raise InputError(f"{camera.source.shown} is a live camera, which needs pipeline.run")
    return _count(camera, WorkerSettings.of(site), ModelSpec.of(site, counter), start)


def _count(
    camera: Camera, settings: WorkerSettings, model: ModelSpec, start: datetime | None
) -> Generator[CountedFrame, None, None]:
    start = start.astimezone(start.tzinfo) if start else recording_start(camera)
    with (
        closing(CallQueue()) as calls,
        closing(Worker(settings, AlertManager(lambda event: None), calls)) as worker,
    ):
        worker.load_model(model)
        worker.start_cameras({CAMERA: CameraAssignment(camera)})
        while True:
            for _, report in worker.step():
                if isinstance(report, SourceEnded):
                    _check_ending(camera, report)
                    return
                if isinstance(report, FrameReport) and (result := worker.pipelines[CAMERA].result):
                    if start is None and report.index == 0:
                        log.warning("%s: it is not known when it was recorded", camera.source.shown)
                    yield _counted(result, start)


def _counted(result: FrameResult, start: datetime | None) -> CountedFrame:
    seen = slice(None) if result.reading else slice(0)
    return CountedFrame(
        frame=result.index,
        pts=round(result.pts, 6),
        at=_after(start, result.pts) if start else None,
        count=result.reading.count if result.reading else None,
        points=result.heads.points[seen],
        scores=result.heads.scores[seen],
        fault=result.fault,
    )


def _after(start: datetime, seconds: float) -> datetime:
    """Adds in UTC, because adding to a local time goes wrong over a change to summer time."""
    return (start.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(start.tzinfo)


def _check_ending(camera: Camera, ended: SourceEnded) -> None:
    if ended.traceback:
        raise RuntimeError(f"{ended.reason}\n{ended.traceback}")
    if ended.failed:
        raise InputError(f"{camera.source.shown}: {ended.reason}")
    if ended.reason:
        log.warning("%s: %s", camera.source.shown, ended.reason)
