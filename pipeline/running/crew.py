"""Whoever does a site's counting: one worker in this process, or those of a cluster."""

import logging
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from ehnet.engines import choose_device, usable_cores
from ehnet.weights import load_weights
from pipeline.analysis.alerts import AlertBook, Subject
from pipeline.config.camera import Camera
from pipeline.config.site import Site
from pipeline.inbox import Inbox
from pipeline.running.camera_run import CameraRun
from pipeline.worker.protocol import Model, Report, Settings
from pipeline.worker.worker import Worker

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")
Deliver = Callable[[str, Report], None]


class Crew(Protocol):
    """Only the main loop calls it, except for `ask`, `faults` and `is_stuck`."""

    @property
    def faults(self) -> list[str]: ...

    @property
    def is_stuck(self) -> bool: ...

    def load(self, site: Site) -> None:
        """Count with this site's model from now on."""

    def configure(self, site: Site) -> None: ...

    def start(self, runs: list[CameraRun]) -> None: ...

    def adapt(self, name: str, camera: Camera) -> None: ...

    def stop(self, name: str) -> None: ...

    def acknowledged(self, subject: Subject) -> None: ...

    def step(self) -> None:
        """Wait for at most a tick, serve the inbox, and deliver what has been reported."""

    def ask(self, name: str, preview: Callable[..., Answer], *arguments: Any) -> Answer | None:
        """One of `pipeline.worker.previews`, made where that camera's frames are."""

    def close(self) -> None: ...


Hire = Callable[[Site, AlertBook, Inbox, Deliver], Crew]


def settings_of(site: Site) -> Settings:
    return Settings(site.recordings, site.web is not None)


def model_of(site: Site) -> Model:
    with site.origin.blaming("model"):
        return Model(load_weights(site.model), site.device, usable_cores())


class LocalCrew:
    """Its worker runs on the main loop, and writes straight into the site's alert book."""

    def __init__(self, site: Site, book: AlertBook, inbox: Inbox, deliver: Deliver) -> None:
        self._worker = worker = Worker(settings_of(site), book, inbox, deliver)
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

    def start(self, runs: list[CameraRun]) -> None:
        self._worker.start({run.name: run.handover for run in runs})

    def acknowledged(self, subject: Subject) -> None:
        """The worker reads the same book."""

    def ask(self, name: str, preview: Callable[..., Answer], *arguments: Any) -> Answer | None:
        return preview(self._worker, name, *arguments)
