"""Counting a recording from Python."""

import logging
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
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
from pipeline.config.services import Recordings
from pipeline.config.site import Site
from pipeline.inference.model import HeadFinder, ModelSpec
from pipeline.runtime.protocol import CameraAssignment, FrameReport, ProgressReport, WorkerSettings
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
    timezone: str | tzinfo | None = None,
    recorded_fps: float | None = None,
    model: str | PathLike[str] = "fast",
    device: str = "auto",
    counter: HeadFinder | None = None,
) -> Generator[CountedFrame, None, None]:
    """Yields `fps` counted frames for each second of a video file, or of a folder of segments.

    `start` is when the recording began. Without it, that is taken from a date and time in the
    file's name, or else from its container. A time with no offset is in `timezone`, or else this
    machine's local time. `recorded_fps` is the frame rate of a file that has no timestamps.
    `counter` replaces the model. A file that is not a video raises `InputError`.
    """
    settings = {"model": fspath(model), "device": device}
    site = recording_site(path, fps, start, timezone, recorded_fps, **settings)
    return _count_one(site, ModelSpec.of(site, counter))


def _count_one(site: Site, model: ModelSpec) -> Generator[CountedFrame, None, None]:
    with closing(VideoCounter(model)) as counter:
        yield from counter.count(site)


def recording_site(
    path: str | PathLike[str],
    fps: float | str,
    start: datetime | None,
    timezone: str | tzinfo | None,
    recorded_fps: float | None,
    **settings: str,
) -> Site:
    """Returns a site whose one camera is this recording."""
    camera = {"source": fspath(path), "fps": fps, "starts_at": start, "recorded_fps": recorded_fps}
    zone = {"timezone": timezone} if timezone else {}
    site = build_site({**settings, **zone, "cameras": {CAMERA: camera}}, Path())
    if (source := site.cameras[CAMERA].source).live:
        raise InputError(f"{source.shown} is a live camera, which needs pipeline.run")
    return site


class VideoCounter:
    """Counts recordings one after another, with a model that is opened once."""

    def __init__(self, model: ModelSpec) -> None:
        self._calls = CallQueue()
        settings = WorkerSettings(Recordings(), has_dashboard=False)
        self._worker = Worker(settings, AlertManager(lambda event: None), self._calls)
        self._worker.load_model(model)
        self.duration_s: float | None = None
        """The length of the recording that is being counted, once that is known."""

    def count(self, site: Site) -> Generator[CountedFrame, None, None]:
        """Takes a `recording_site`."""
        worker, camera = self._worker, site.cameras[CAMERA]
        name, self.duration_s = camera.source.shown, None
        start = recording_start(camera, site.timezone)
        is_undated = start is None
        worker.start_cameras({name: CameraAssignment(camera)})
        try:
            while True:
                for _, report in worker.step():
                    if isinstance(report, SourceEnded):
                        return _check_ending(camera, report)
                    if isinstance(report, ProgressReport):
                        self.duration_s = report.duration_s
                    if isinstance(report, FrameReport) and (
                        result := worker.pipelines[name].result
                    ):
                        if is_undated:
                            log.warning("%s: it is not known when it was recorded", name)
                            is_undated = False
                        yield _counted(result, start)
        finally:
            worker.stop_camera(name)

    def close(self) -> None:
        self._worker.close()
        self._calls.close()


def _counted(result: FrameResult, start: datetime | None) -> CountedFrame:
    seen = slice(None) if result.reading else slice(0)
    return CountedFrame(
        frame=result.index,
        pts=round(result.pts, 6),
        at=time_after(start, result.pts) if start else None,
        count=result.reading.count if result.reading else None,
        points=result.heads.points[seen],
        scores=result.heads.scores[seen],
        fault=result.fault,
    )


def time_after(start: datetime, seconds: float) -> datetime:
    """Adds in UTC, because adding to a local time goes wrong over a change to summer time."""
    return (start.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(start.tzinfo)


def _check_ending(camera: Camera, ended: SourceEnded) -> None:
    if ended.traceback:
        raise RuntimeError(f"{ended.reason}\n{ended.traceback}")
    if ended.failed:
        raise InputError(f"{camera.source.shown}: {ended.reason}")
    # Each of a folder's problems was logged when it was met.
    if ended.reason and not camera.source.is_folder:
        log.warning("%s: %s", camera.source.shown, ended.reason)
