"""A worker in every seat of the cluster, each with the current model and settings."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ray.exceptions import RayError

from pipeline.cluster.client import FINISH_S, WorkerClient
from pipeline.cluster.nodes import WorkerSlot, find_slots
from pipeline.cluster.remote import Post, on_worker
from pipeline.concurrency.call_queue import CallQueue
from pipeline.runtime.protocol import Model, Settings
from pipeline.runtime.worker import Worker

log = logging.getLogger(__name__)

ROLL_CALL_S = 1


class ActorManager:
    """`on_change` is called when workers have come or gone."""

    def __init__(
        self,
        settings: Settings,
        calls: CallQueue,
        make_worker: Callable[..., Worker],
        on_posts: Callable[[list[Post]], None],
        on_change: Callable[[], None],
    ) -> None:
        self.settings, self._calls, self._make_worker = settings, calls, make_worker
        self.on_posts, self._on_change = on_posts, on_change
        self._links: dict[WorkerSlot, WorkerClient] = {}
        self._closing = threading.Event()
        self._roll_call = threading.Thread(target=self._call_roll, name="roll call", daemon=True)

    @property
    def working(self) -> list[WorkerClient]:
        return [link for link in self._links.values() if link.is_working]

    @property
    def faults(self) -> list[str]:
        return [link.fault for link in self._links.values() if link.fault]

    @property
    def is_starting(self) -> bool:
        return any(not (link.is_working or link.fault) for link in self._links.values())

    def load(self, model: Model) -> None:
        self.model = model
        for link in self.working:
            link.orders.append(on_worker("load", link.fitted(model)))
        if not self._roll_call.ident:
            self._roll_call.start()

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        for link in self.working:
            link.orders.append(on_worker("configure", settings))

    def close(self) -> list[Post]:
        """What the workers reported last. A thread left inside Ray would crash its shutdown."""
        self._closing.set()
        deadline = time.monotonic() + FINISH_S
        for link in self._links.values():
            link.close()
        if self._roll_call.ident:
            self._roll_call.join(FINISH_S)
        return [post for link in self._links.values() for post in link.last_posts(deadline)]

    def on_joined(self, link: WorkerClient, model: Model, engine: str) -> None:
        if link is self._links.get(link.slot):
            log.info("a worker on %s is counting on %s", link.slot.machine, engine)
            link.is_working, link.fault = True, None
            link.orders.clear()
            link.orders.append(on_worker("configure", self.settings))
            if model is not self.model:
                link.orders.append(on_worker("load", link.fitted(self.model)))
            self._on_change()

    def on_lost(self, link: WorkerClient, reason: str) -> None:
        if link is self._links.get(link.slot):
            _lose(link, reason)
            self._on_change()

    def _call_roll(self) -> None:
        """On a thread, because Ray blocks here for as long as the head node is away."""
        known = None
        while not self._closing.is_set():
            with suppress(RayError):
                if (slots := find_slots(self.model.device)) != known:
                    self._calls.call(partial(self._fill, known := slots))
            self._closing.wait(ROLL_CALL_S)

    def _fill(self, slots: set[WorkerSlot]) -> None:
        for slot in self._links.keys() - slots:
            _lose(self._links[slot], "it has left the cluster")
            self._links[slot].close()
        self._links = {
            slot: self._links.get(slot) or WorkerClient(slot, self, self._calls, self._make_worker)
            for slot in sorted(slots)
        }
        self._on_change()


def _lose(link: WorkerClient, reason: str) -> None:
    fault = f"the worker on {link.slot.machine} is out: {reason}"
    if fault != link.fault:
        log.error("%s", fault)
    link.is_working, link.fault = False, fault
