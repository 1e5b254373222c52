"""Whoever does a site's counting: one worker in this process, or those of a cluster."""

import logging
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from ehnet.engines import choose_device, usable_cores
from ehnet.weights import load_weights
from pipeline.alerts.manager import AlertKey, AlertManager
from pipeline.concurrency.call_queue import CallQueue
from pipeline.config.camera import Camera
from pipeline.config.site import Site
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.protocol import Model, Report, Settings
from pipeline.runtime.worker import Worker

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")
Deliver = Callable[[str, Report], None]


class WorkerPool(Protocol):
    """Only the main loop calls it, except for `ask`, `faults` and `is_stuck`."""

    @property
    def faults(self) -> list[str]: ...

    @property
    def is_stuck(self) -> bool: ...

    def load(self, site: Site) -> None:
        """Count with this site's model from now on."""

    def configure(self, site: Site) -> None: ...

    def start(self, runs: list[CameraState]) -> None: ...

    def adapt(self, name: str, camera: Camera) -> None: ...

    def stop(self, name: str) -> None: ...

    def acknowledged(self, alert_key: AlertKey) -> None: ...

    def step(self) -> None:
        """Wait for at most a tick, serve the inbox, and deliver what has been reported."""

    def ask(self, name: str, preview: Callable[..., Answer], *arguments: Any) -> Answer | None:
        """One of `pipeline.runtime.previews`, made where that camera's frames are."""

    def close(self) -> None: ...


PoolFactory = Callable[[Site, AlertManager, CallQueue, Deliver], WorkerPool]


def settings_of(site: Site) -> Settings:
    return Settings(site.recordings, site.web is not None)


def model_of(site: Site) -> Model:
    with site.origin.blaming("model"):
        return Model(load_weights(site.model), site.device, usable_cores())


class LocalWorkerPool:
    """Its worker runs on the main loop, and writes straight into the site's alert book."""

    def __init__(
        self, site: Site, alert_manager: AlertManager, calls: CallQueue, deliver: Deliver
    ) -> None:
        self._worker = worker = Worker(settings_of(site), alert_manager, calls, deliver)
        self.adapt, self.stop = worker.adapt, worker.stop
        self.step, self.close = worker.step, worker.close
        self.faults: list[str] = []

    @property
    def is_stuck(self) -> bool:
        return any(sink.crash or sink.is_stuck for sink in self._worker.pictures.sinks)

    def load(self, site: Site) -> None:
        with site.origin.blaming("device"):
            choose_device(site.device)
        log.info("counting on %s", self._worker.load(model_of(site)))

    def configure(self, site: Site) -> None:
        self._worker.configure(settings_of(site))

    def start(self, runs: list[CameraState]) -> None:
        self._worker.start({run.name: run.assignment for run in runs})

    def acknowledged(self, alert_key: AlertKey) -> None:
        """The worker reads the same book."""

    def ask(self, name: str, preview: Callable[..., Answer], *arguments: Any) -> Answer | None:
        return preview(self._worker, name, *arguments)
