"""The cameras on a cluster. Only the coordinator publishes, and it hears one worker a camera."""

import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from multiprocessing.connection import wait
from operator import methodcaller
from typing import Any, NamedTuple

from pipeline.alerts.manager import AlertKey, AlertManager
from pipeline.capture.protocol import SourceDown, SourceEnded
from pipeline.cluster import placement
from pipeline.cluster.actor_manager import ActorManager
from pipeline.cluster.client import WorkerClient
from pipeline.cluster.remote import Order, Post, Start, on_worker
from pipeline.concurrency.call_queue import CallQueue
from pipeline.config.camera import Camera
from pipeline.config.site import Site
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.pool import Answer, Deliver, model_of, settings_of
from pipeline.runtime.protocol import ProgressReport
from pipeline.runtime.worker import TICK_S, Worker

log = logging.getLogger(__name__)

REVIEW_S = 15


class Posting(NamedTuple):
    link: WorkerClient
    ticket: int


class ClusterWorkerPool:
    is_stuck = False

    def __init__(
        self,
        site: Site,
        alert_manager: AlertManager,
        calls: CallQueue,
        deliver: Deliver,
        make_worker: Callable[..., Worker] = Worker,
    ) -> None:
        self._alert_manager, self._calls, self._deliver = alert_manager, calls, deliver
        self._actors = ActorManager(
            settings_of(site), calls, make_worker, self._receive, self._on_change
        )
        self._runs: dict[str, CameraState] = {}
        self._postings: dict[str, Posting] = {}
        self._unreadable_elsewhere: set[str] = set()
        self._tickets = itertools.count()
        self._is_gathering = True
        """At the start, cameras wait for the slower workers, to be spared a move."""
        self._review_at = time.monotonic() + REVIEW_S

    @property
    def faults(self) -> list[str]:
        return self._actors.faults

    def load(self, site: Site) -> None:
        self._actors.load(model_of(site))

    def configure(self, site: Site) -> None:
        self._actors.configure(settings_of(site))

    def start(self, runs: list[CameraState]) -> None:
        self._runs |= {run.name: run for run in runs}
        self._share_out()

    def adapt(self, name: str, camera: Camera) -> None:
        if (posting := self._postings.get(name)) and not self._may_take(posting.link, name):
            self._withdraw(name, "it is moving to the coordinator's machine")
        self._order(name, on_worker("adapt", name, camera))

    def stop(self, name: str) -> None:
        self._order(name, on_worker("stop", name))
        self._postings.pop(name, None)
        self._unreadable_elsewhere.discard(name)
        del self._runs[name]

    def acknowledged(self, alert_key: AlertKey) -> None:
        if alert_key.camera:
            self._order(alert_key.camera, methodcaller("acknowledge", alert_key))

    def step(self) -> None:
        wait([self._calls.bell], TICK_S)
        self._calls.serve()
        if time.monotonic() >= self._review_at:
            self._is_gathering = False
            self._measure_capacities()
            self._share_out()

    def ask(self, name: str, preview: Callable[..., Answer], *arguments: Any) -> Answer | None:
        posting = self._postings.get(name)
        return posting.link.ask(name, preview, *arguments) if posting else None

    def close(self) -> None:
        self._receive(
            [post for post in self._actors.close() if isinstance(post[2], ProgressReport)]
        )

    def _receive(self, posts: list[Post]) -> None:
        for name, ticket, report in posts:
            if not (posting := self._postings.get(name)) or posting.ticket != ticket:
                continue
            if isinstance(report, dict):
                self._alert_manager.adopt(report)
            elif (
                isinstance(report, SourceEnded)
                and report.failed
                and self._can_try_here(posting.link)
            ):
                self._unreadable_elsewhere.add(name)
                self._withdraw(name, f"{posting.link.slot.machine} cannot read it")
                self._share_out()
            else:
                fault = report.overlay_fault if isinstance(report, ProgressReport) else None
                if fault and fault != self._runs[name].progress.overlay_fault:
                    log.error("%s: %s", posting.link.slot.machine, fault)
                self._deliver(name, report)

    def _on_change(self) -> None:
        for name, posting in list(self._postings.items()):
            if posting.link.fault:
                self._withdraw(name, posting.link.fault)
        self._is_gathering = self._is_gathering and self._actors.is_starting
        self._share_out()

    def _share_out(self) -> None:
        if self._is_gathering:
            return
        self._review_at = time.monotonic() + REVIEW_S
        runs = {name: run for name, run in self._runs.items() if not run.is_over}
        before = {name: posting.link for name, posting in self._postings.items() if name in runs}
        placed = placement.share_out(
            {name: _load(run, run.camera.rate) for name, run in runs.items()},
            {link: link.capacity for link in self._actors.working},
            before,
            self._may_take,
            movable=[name for name, run in runs.items() if run.is_live],
        )
        starts: dict[WorkerClient, dict[str, Start]] = defaultdict(dict)
        for name, run in runs.items():
            if (link := placed.get(name)) is None:
                where = "the coordinator's machine" if self._actors.working else "the cluster"
                self._deliver(name, SourceDown(f"{where} has no worker to take it"))
            elif link is not before.get(name):
                starts[link][name] = self._post(run, link)
        for link, cameras in starts.items():
            link.orders.append(methodcaller("start", cameras))

    def _post(self, run: CameraState, link: WorkerClient) -> Start:
        if run.name in self._postings:
            self._withdraw(run.name, f"it is moving to {link.slot.machine}")
        self._postings[run.name] = posting = Posting(link, next(self._tickets))
        run.machine = link.slot.machine
        alerts = [
            self._alert_manager.open[about]
            for about in run.alert_keys & self._alert_manager.open.keys()
        ]
        return Start(posting.ticket, run.assignment, alerts)

    def _withdraw(self, name: str, reason: str) -> None:
        self._order(name, on_worker("stop", name))
        del self._postings[name]
        self._runs[name].machine = None
        if not self._runs[name].is_over:
            self._deliver(name, SourceDown(reason))

    def _order(self, name: str, order: Order) -> None:
        if posting := self._postings.get(name):
            posting.link.orders.append(order)

    def _measure_capacities(self) -> None:
        for link in self._actors.working:
            runs = [self._runs[name] for name, p in self._postings.items() if p.link is link]
            achieved = [(_load(run, run.fps), run.is_overloaded) for run in runs if run.fps]
            link.capacity = placement.revised_capacity(link.capacity, achieved)

    def _may_take(self, link: WorkerClient, name: str) -> bool:
        return link.slot.is_here or not self._is_only_here(name)

    def _is_only_here(self, name: str) -> bool:
        """On another machine, the same device or loopback address would be another camera."""
        return name in self._unreadable_elsewhere or self._runs[name].camera.source.is_attached

    def _can_try_here(self, failed: WorkerClient) -> bool:
        return not failed.slot.is_here and any(link.slot.is_here for link in self._actors.working)


def _load(run: CameraState, fps: float | None) -> float:
    return placement.load(run.seen.size if run.seen else None, fps)
