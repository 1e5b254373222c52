"""A worker as a Ray actor. It publishes nothing: the coordinator fetches all that it reports."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any, NamedTuple

from ehnet.errors import InferenceError, InputError
from pipeline.alerts.manager import AlertKey, AlertManager, Event
from pipeline.concurrency.call_queue import CallQueue
from pipeline.runtime.protocol import CameraAssignment, FrameReport, Model, Report, Settings
from pipeline.runtime.worker import Worker

LEASE_S = 12
"""Unasked for this long, it lets go of its cameras. By then they have gone to other workers."""
STUCK_S = 15
POLL_S = 0.1
MAX_UNFETCHED = 5000


class Start(NamedTuple):
    ticket: int
    """Goes with each report, so that the coordinator can tell this start from an earlier one."""
    assignment: CameraAssignment
    open_alerts: list[Event]


Order = Callable[["RemoteWorker"], None]
Post = tuple[str, int, Report | Event]
"""With the camera and its ticket."""


class RemoteWorker:
    """Ray calls `begin`, `exchange`, `ask` and `finish`. Orders run on the worker's own loop."""

    def __init__(self, make_worker: Callable[..., Worker]) -> None:
        self._make_worker, self._calls, self._alert_manager = (
            make_worker,
            CallQueue(),
            AlertManager(self._emit),
        )
        self._outbox: deque[Post] = deque()
        self._has_news = threading.Event()
        self._tickets: dict[str, int] = {}
        self._outcome: Future[None] | None = None
        self._is_finishing = False
        self._ahead_s = 0.0
        """Of this machine's monotonic clock over the coordinator's."""

    def begin(self, release: str, settings: Settings, model: Model) -> str:
        """Returns what it counts on."""
        if release != version("crowdwatch"):
            raise InferenceError(f"it has crowdwatch {version('crowdwatch')}, not {release}")
        if self._outcome:
            raise InferenceError("it has not been restarted yet")
        self._outcome = Future()
        self.worker = self._make_worker(settings, self._alert_manager, self._calls, self._report)
        engine = self.worker.load(model)
        self._asked_at = self._stepped_at = time.monotonic()
        threading.Thread(target=self._run, args=(self._outcome,), daemon=True).start()
        return engine

    def exchange(self, orders: list[Order], sent_at: float) -> list[Post]:
        """Waits briefly for news. The time that the request took is added to every latency."""
        if self._outcome is None:
            raise InferenceError("its process was restarted")
        if self._outcome.done():
            self._outcome.result()
        self._asked_at = time.monotonic()
        self._ahead_s = self._asked_at - sent_at
        if self._asked_at - self._stepped_at > STUCK_S:
            raise InferenceError("counting has stalled")
        for order in orders:
            self._calls.call(partial(self._obey, order))
        self._has_news.wait(POLL_S)
        self._has_news.clear()
        return self._fetch()

    def ask(self, name: str, preview: Callable[..., Any], *arguments: Any) -> Any:
        return preview(self.worker, name, *arguments) if self._outcome else None

    def finish(self) -> list[Post]:
        self._is_finishing = True
        self._calls.wake()
        if self._outcome:
            self._outcome.result()
        return self._fetch()

    def start(self, starts: dict[str, Start]) -> None:
        kept = {
            about: e for about, e in self._alert_manager.open.items() if about.camera not in starts
        }
        handed = [event for start in starts.values() for event in start.open_alerts]
        self._alert_manager.open = kept | {AlertKey.of(event): event for event in handed}
        self._tickets |= {name: start.ticket for name, start in starts.items()}
        self.worker.start({name: self._on_our_clock(s.assignment) for name, s in starts.items()})

    def acknowledge(self, alert_key: AlertKey) -> None:
        if event := self._alert_manager.open.get(alert_key):
            self._alert_manager.acknowledge(event["id"], "")

    def _run(self, outcome: Future[None]) -> None:
        try:
            try:
                while not self._is_finishing:
                    self.worker.step(is_backed_up=len(self._outbox) > MAX_UNFETCHED)
                    self._stepped_at = time.monotonic()
                    if self._stepped_at - self._asked_at > LEASE_S:
                        raise InferenceError("it lost touch with the coordinator")
            finally:
                self.worker.close()
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)

    def _obey(self, order: Order) -> None:
        try:
            order(self)
        except InputError as error:
            # Nobody waits for the answer, and going on would mean counting with other settings.
            raise InferenceError(str(error)) from None

    def _on_our_clock(self, assignment: CameraAssignment) -> CameraAssignment:
        if not (after := assignment.after):
            return assignment
        return replace(assignment, after=replace(after, read_at=after.read_at + self._ahead_s))

    def _emit(self, event: Event) -> None:
        self._report(event["camera"], event)

    def _report(self, name: str, report: Report | Event) -> None:
        if isinstance(report, FrameReport):
            report = report._replace(read_at=report.read_at - self._ahead_s)
        self._outbox.append((name, self._tickets[name], report))
        self._has_news.set()

    def _fetch(self) -> list[Post]:
        return [self._outbox.popleft() for _ in range(len(self._outbox))]


def on_worker(method: str, *arguments: Any) -> Order:
    """The order to call one of `Worker`'s methods."""
    return partial(_call_worker, method, arguments)


def _call_worker(method: str, arguments: tuple[Any, ...], remote: RemoteWorker) -> None:
    getattr(remote.worker, method)(*arguments)
