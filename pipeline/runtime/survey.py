"""Watches cameras for a few seconds, to tell an installer how their views are fitted."""

import time
from contextlib import closing

from pipeline.alerts.manager import AlertManager
from pipeline.capture.protocol import SourceDown, SourceEnded
from pipeline.concurrency.call_queue import CallQueue
from pipeline.config.orientation import Orientation
from pipeline.config.site import Site
from pipeline.inference.model import ModelSpec
from pipeline.runtime.protocol import CameraAssignment, FrameReport, WorkerSettings
from pipeline.runtime.worker import Worker

WATCH_S, PATIENCE_S = 5, 45
AT_ONCE = 8


def survey(site: Site, names: list[str]) -> dict[str, tuple[Orientation | None, list[str]]]:
    """Returns each camera's orientation, and the fit in words. Nothing is stored or published."""
    found = {}
    settings = WorkerSettings(site.recordings, has_dashboard=False)
    with (
        closing(CallQueue()) as calls,
        closing(Worker(settings, AlertManager(lambda event: None), calls)) as worker,
    ):
        worker.load_model(ModelSpec.of(site))
        for first in range(0, len(names), AT_ONCE):
            some = names[first : first + AT_ONCE]
            cameras = {n: site.cameras[n].model_copy(update={"overlay": None}) for n in some}
            worker.start_cameras({n: CameraAssignment(camera) for n, camera in cameras.items()})
            _watch(worker)
            for name, camera in worker.pipelines.items():
                fit = camera.counter.fit
                found[name] = (fit and fit.orientation, camera.counter.describe())
                worker.stop_camera(name)
    return found


def _watch(worker: Worker) -> None:
    waiting, deadline = set(worker.pipelines), time.monotonic() + PATIENCE_S
    while waiting and time.monotonic() < deadline:
        for name, report in worker.step():
            if isinstance(report, FrameReport):
                if report.pts >= WATCH_S or worker.pipelines[name].counter.is_sure:
                    waiting.discard(name)
            elif isinstance(report, SourceDown | SourceEnded):
                waiting.discard(name)
