"""The cameras on a cluster. Only the coordinator publishes, and it hears one worker a camera."""

import itertools
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from multiprocessing.connection import wait
from operator import methodcaller
from typing import Any, NamedTuple

from pipeline.analysis.alerts import AlertBook, Subject
from pipeline.capture.protocol import SourceDown, SourceEnded
from pipeline.cluster import shares
from pipeline.cluster.fleet import Fleet
from pipeline.cluster.link import Link
from pipeline.cluster.remote import Order, Post, Start, on_worker
from pipeline.config.camera import Camera
from pipeline.config.site import Site
from pipeline.inbox import Inbox
from pipeline.running.camera_run import CameraRun
from pipeline.running.crew import Answer, Deliver, model_of, settings_of
from pipeline.worker.protocol import Progress
from pipeline.worker.worker import TICK_S, Worker

log = logging.getLogger(__name__)

REVIEW_S = 15


class Posting(NamedTuple):
    link: Link
    ticket: int


class ClusterCrew:
    is_stuck = False

    def __init__(
        self,
        site: Site,
        book: AlertBook,
        inbox: Inbox,
        deliver: Deliver,
        make_worker: Callable[..., Worker] = Worker,
    ) -> None:
        self._book, self._inbox, self._deliver = book, inbox, deliver
        self._fleet = Fleet(settings_of(site), inbox, make_worker, self._receive, self._on_change)
        self._runs: dict[str, CameraRun] = {}
        self._postings: dict[str, Posting] = {}
        self._unreadable_elsewhere: set[str] = set()
        self._tickets = itertools.count()
        self._is_gathering = True
        """At the start, cameras wait for the slower workers, to be spared a move."""
        self._review_at = time.monotonic() + REVIEW_S

    @property
    def faults(self) -> list[str]:
        return self._fleet.faults

    def load(self, site: Site) -> None:
        self._fleet.load(model_of(site))

    def configure(self, site: Site) -> None:
        self._fleet.configure(settings_of(site))

    def start(self, runs: list[CameraRun]) -> None:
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

    def acknowledged(self, subject: Subject) -> None:
        if subject.camera:
            self._order(subject.camera, methodcaller("acknowledge", subject))

    def step(self) -> None:
        wait([self._inbox.bell], TICK_S)
        self._inbox.serve()
        if time.monotonic() >= self._review_at:
            self._is_gathering = False
            self._measure_capacities()
            self._share_out()

    def ask(self, name: str, preview: Callable[..., Answer], *arguments: Any) -> Answer | None:
        posting = self._postings.get(name)
        return posting.link.ask(name, preview, *arguments) if posting else None

    def close(self) -> None:
        self._receive([post for post in self._fleet.close() if isinstance(post[2], Progress)])

    def _receive(self, posts: list[Post]) -> None:
        for name, ticket, report in posts:
            if not (posting := self._postings.get(name)) or posting.ticket != ticket:
                continue
            if isinstance(report, dict):
                self._book.adopt(report)
            elif (
                isinstance(report, SourceEnded)
                and report.failed
                and self._can_try_here(posting.link)
            ):
                self._unreadable_elsewhere.add(name)
                self._withdraw(name, f"{posting.link.seat.machine} cannot read it")
                self._share_out()
            else:
                fault = report.overlay_fault if isinstance(report, Progress) else None
                if fault and fault != self._runs[name].progress.overlay_fault:
                    log.error("%s: %s", posting.link.seat.machine, fault)
                self._deliver(name, report)

    def _on_change(self) -> None:
        for name, posting in list(self._postings.items()):
            if posting.link.fault:
                self._withdraw(name, posting.link.fault)
        self._is_gathering = self._is_gathering and self._fleet.is_starting
        self._share_out()

    def _share_out(self) -> None:
        if self._is_gathering:
            return
        self._review_at = time.monotonic() + REVIEW_S
        runs = {name: run for name, run in self._runs.items() if not run.is_over}
        before = {name: posting.link for name, posting in self._postings.items() if name in runs}
        placed = shares.share_out(
            {name: _load(run, run.camera.rate) for name, run in runs.items()},
            {link: link.capacity for link in self._fleet.working},
            before,
            self._may_take,
            movable=[name for name, run in runs.items() if run.is_live],
        )
        starts: dict[Link, dict[str, Start]] = defaultdict(dict)
        for name, run in runs.items():
            if (link := placed.get(name)) is None:
                where = "the coordinator's machine" if self._fleet.working else "the cluster"
                self._deliver(name, SourceDown(f"{where} has no worker to take it"))
            elif link is not before.get(name):
                starts[link][name] = self._post(run, link)
        for link, cameras in starts.items():
            link.orders.append(methodcaller("start", cameras))

    def _post(self, run: CameraRun, link: Link) -> Start:
        if run.name in self._postings:
            self._withdraw(run.name, f"it is moving to {link.seat.machine}")
        self._postings[run.name] = posting = Posting(link, next(self._tickets))
        run.machine = link.seat.machine
        alerts = [self._book.open[about] for about in run.subjects & self._book.open.keys()]
        return Start(posting.ticket, run.handover, alerts)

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
        for link in self._fleet.working:
            runs = [self._runs[name] for name, p in self._postings.items() if p.link is link]
            achieved = [(_load(run, run.fps), run.is_overloaded) for run in runs if run.fps]
            link.capacity = shares.revised_capacity(link.capacity, achieved)

    def _may_take(self, link: Link, name: str) -> bool:
        return link.seat.is_here or not self._is_only_here(name)

    def _is_only_here(self, name: str) -> bool:
        """On another machine, the same device or loopback address would be another camera."""
        return name in self._unreadable_elsewhere or self._runs[name].camera.source.is_attached

    def _can_try_here(self, failed: Link) -> bool:
        return not failed.seat.is_here and any(link.seat.is_here for link in self._fleet.working)


def _load(run: CameraRun, fps: float | None) -> float:
    return shares.load(run.seen.size if run.seen else None, fps)
