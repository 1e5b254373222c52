"""The worker's side of a cluster."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import assert_never

from ehnet.errors import InferenceError, InputError
from pipeline.alerts.manager import AlertKey, AlertManager
from pipeline.cluster.protocol import (
    AcceptView,
    CameraStart,
    Configure,
    LoadModel,
    Order,
    RemoteReport,
    StartCameras,
    StopCamera,
    UpdateCamera,
)
from pipeline.concurrency.call_queue import CallQueue
from pipeline.inference.model import ModelSpec
from pipeline.messages.alert import AlertEvent
from pipeline.runtime.pool import Answer, Arguments, Preview
from pipeline.runtime.protocol import CameraAssignment, FrameReport, Report, WorkerSettings
from pipeline.runtime.worker import Worker

LEASE_S = 12
"""A worker that hears nothing for this long stops its cameras, which others have by then."""
STUCK_S = 15
POLL_S = 0.1
MAX_UNFETCHED = 5000

WorkerFactory = Callable[[WorkerSettings, AlertManager, CallQueue], Worker]


class RemoteWorker:
    """Runs a `Worker` as a Ray actor. It publishes nothing: the coordinator fetches its reports.

    Ray calls the public methods. Orders are carried out on the worker's own loop.
    """

    def __init__(self, make_worker: WorkerFactory) -> None:
        self._make_worker, self._calls = make_worker, CallQueue()
        self._alert_manager = AlertManager(self._queue_alert)
        self._outbox: deque[RemoteReport] = deque()
        self._has_reports = threading.Event()
        self._generations: dict[str, int] = {}
        self._outcome: Future[None] | None = None
        self._is_finishing = False
        self._ahead_s = 0.0
        """How far this machine's monotonic clock is ahead of the coordinator's."""

    def begin(self, release: str, settings: WorkerSettings, model: ModelSpec) -> str:
        """Starts the worker's loop, and returns a description of what it counts on."""
        if release != version("crowdwatch"):
            raise InferenceError(f"it has crowdwatch {version('crowdwatch')}, not {release}")
        if self._outcome:
            raise InferenceError("it has not been restarted yet")
        self._outcome = Future()
        self._worker = self._make_worker(settings, self._alert_manager, self._calls)
        description = self._worker.load_model(model)
        self._asked_at = self._stepped_at = time.monotonic()
        threading.Thread(target=self._run, args=(self._outcome,), daemon=True).start()
        return description

    def exchange(self, orders: list[Order], sent_at: float) -> list[RemoteReport]:
        """Queues the orders, waits briefly for reports, and returns them.

        `sent_at` is on the coordinator's clock. The time that the request took to arrive cannot be
        told from the offset between the clocks, so it is added to every latency.
        """
        if self._outcome is None:
            raise InferenceError("its process was restarted")
        if self._outcome.done():
            self._outcome.result()
        self._asked_at = time.monotonic()
        self._ahead_s = self._asked_at - sent_at
        if self._asked_at - self._stepped_at > STUCK_S:
            raise InferenceError("counting has stalled")
        for order in orders:
            self._calls.submit(partial(self._obey, order))
        self._has_reports.wait(POLL_S)
        self._has_reports.clear()
        return self._take_reports()

    def ask(
        self,
        name: str,
        preview: Preview[Arguments, Answer],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Answer | None:
        return preview(self._worker, name, *arguments, **options) if self._outcome else None

    def finish(self) -> list[RemoteReport]:
        """Ends the worker's loop, and returns its last reports."""
        self._is_finishing = True
        self._calls.wake()
        if self._outcome:
            self._outcome.result()
        return self._take_reports()

    def _run(self, outcome: Future[None]) -> None:
        try:
            try:
                while not self._is_finishing:
                    is_backed_up = len(self._outbox) > MAX_UNFETCHED
                    for name, report in self._worker.step(is_backed_up=is_backed_up):
                        self._queue_report(name, report)
                    self._stepped_at = time.monotonic()
                    if self._stepped_at - self._asked_at > LEASE_S:
                        raise InferenceError("it lost touch with the coordinator")
            finally:
                for name, report in self._worker.close():
                    self._queue_report(name, report)
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    def _obey(self, order: Order) -> None:
        try:
            match order:
                case LoadModel(spec):
                    self._worker.load_model(spec)
                case Configure(settings):
                    self._worker.configure(settings)
                case StartCameras(cameras):
                    self._start_cameras(cameras)
                case UpdateCamera(name, camera):
                    self._worker.update_camera(name, camera)
                case StopCamera(name):
                    self._worker.stop_camera(name)
                case AcceptView(name):
                    self._worker.accept_view(name)
                case _:
                    assert_never(order)
        except InputError as error:
            # Nobody waits for the answer, and going on would mean counting with other settings.
            raise InferenceError(str(error)) from None

    def _start_cameras(self, starts: dict[str, CameraStart]) -> None:
        kept = {key: e for key, e in self._alert_manager.open.items() if key.camera not in starts}
        handed = [event for start in starts.values() for event in start.open_alerts]
        self._alert_manager.open = kept | {AlertKey.of(event): event for event in handed}
        self._generations |= {name: start.generation for name, start in starts.items()}
        self._worker.start_cameras(
            {name: self._on_our_clock(start.assignment) for name, start in starts.items()}
        )

    def _on_our_clock(self, assignment: CameraAssignment) -> CameraAssignment:
        if not (after := assignment.after):
            return assignment
        return replace(assignment, after=replace(after, read_at=after.read_at + self._ahead_s))

    def _queue_alert(self, event: AlertEvent) -> None:
        assert event.camera, "only the coordinator has groups"
        self._queue_report(event.camera, event)

    def _queue_report(self, name: str, content: Report | AlertEvent) -> None:
        if isinstance(content, FrameReport):
            content = replace(content, read_at=content.read_at - self._ahead_s)
        self._outbox.append(RemoteReport(name, self._generations[name], content))
        self._has_reports.set()

    def _take_reports(self) -> list[RemoteReport]:
        return [self._outbox.popleft() for _ in range(len(self._outbox))]
