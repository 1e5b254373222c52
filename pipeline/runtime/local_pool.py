"""Counting without a cluster."""

import logging

from ehnet.engines import choose_device
from pipeline.alerts.manager import AlertManager
from pipeline.concurrency.call_queue import CallQueue
from pipeline.concurrency.output_thread import are_well
from pipeline.config.camera import Camera
from pipeline.inference.model import ModelSpec
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.pool import Answer, Arguments, Preview
from pipeline.runtime.protocol import WorkerSettings
from pipeline.runtime.registry import CameraRegistry
from pipeline.runtime.worker import Worker

log = logging.getLogger(__name__)


class LocalWorkerPool:
    """A `WorkerPool` of one worker, which shares the coordinator's loop and its alert manager."""

    def __init__(
        self,
        settings: WorkerSettings,
        alert_manager: AlertManager,
        calls: CallQueue,
        registry: CameraRegistry,
    ) -> None:
        self._worker, self._registry = Worker(settings, alert_manager, calls), registry
        self.faults: list[str] = []

    @property
    def is_stuck(self) -> bool:
        return not are_well(self._worker.video.threads)

    def check_device(self, device: str) -> None:
        choose_device(device)

    def load_model(self, spec: ModelSpec) -> None:
        log.info("counting on %s", self._worker.load_model(spec))

    def configure(self, settings: WorkerSettings) -> None:
        self._worker.configure(settings)

    def start_cameras(self, cameras: list[CameraState]) -> None:
        self._worker.start_cameras({camera.name: camera.assignment for camera in cameras})

    def update_camera(self, name: str, camera: Camera) -> None:
        self._worker.update_camera(name, camera)

    def stop_camera(self, name: str) -> None:
        self._worker.stop_camera(name)

    def accept_view(self, name: str) -> None:
        self._worker.accept_view(name)

    def step(self) -> None:
        for name, report in self._worker.step():
            self._registry.handle_report(name, report)

    def ask(
        self,
        name: str,
        preview: Preview[Arguments, Answer],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Answer | None:
        return preview(self._worker, name, *arguments, **options)

    def close(self) -> None:
        for name, report in self._worker.close():
            self._registry.handle_report(name, report)
