"""The workers of a cluster, as its nodes come and go."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ray.exceptions import RayError

from pipeline.cluster.client import FINISH_S, WorkerClient
from pipeline.cluster.nodes import WorkerSlot, find_slots
from pipeline.cluster.protocol import Configure, LoadModel, RemoteReport
from pipeline.cluster.remote import WorkerFactory
from pipeline.concurrency.call_queue import CallQueue
from pipeline.inference.model import ModelSpec
from pipeline.runtime.protocol import WorkerSettings

log = logging.getLogger(__name__)

POLL_NODES_S = 1


class ActorManager:
    """Keeps a worker in every slot of the cluster, each with the current model and settings."""

    def __init__(
        self,
        settings: WorkerSettings,
        calls: CallQueue,
        make_worker: WorkerFactory,
        on_reports: Callable[[list[RemoteReport]], None],
        on_change: Callable[[], None],
    ) -> None:
        """`on_change` is called when workers have come or gone."""
        self.settings, self._calls, self._make_worker = settings, calls, make_worker
        self.on_reports, self._on_change = on_reports, on_change
        self._clients: dict[WorkerSlot, WorkerClient] = {}
        self._closing = threading.Event()
        self._poller = threading.Thread(target=self._poll_nodes, name="nodes", daemon=True)

    @property
    def working(self) -> list[WorkerClient]:
        return [client for client in self._clients.values() if client.is_working]

    @property
    def faults(self) -> list[str]:
        return [client.fault for client in self._clients.values() if client.fault]

    @property
    def is_starting(self) -> bool:
        return any(not (client.is_working or client.fault) for client in self._clients.values())

    def load_model(self, model: ModelSpec) -> None:
        """The first call also starts the workers."""
        self.model = model
        for client in self.working:
            client.orders.append(LoadModel(client.fitted(model)))
        if not self._poller.ident:
            self._poller.start()

    def configure(self, settings: WorkerSettings) -> None:
        self.settings = settings
        for client in self.working:
            client.orders.append(Configure(settings))

    def close(self) -> list[RemoteReport]:
        """Returns the workers' last reports.

        It waits for every thread, because one that is left inside Ray would crash Ray's shutdown.
        """
        self._closing.set()
        deadline = time.monotonic() + FINISH_S
        for client in self._clients.values():
            client.close()
        if self._poller.ident:
            self._poller.join(FINISH_S)
        return [each for client in self._clients.values() for each in client.last_reports(deadline)]

    def on_joined(self, client: WorkerClient, model: ModelSpec, description: str) -> None:
        if client is self._clients.get(client.slot):
            log.info("a worker on %s is counting on %s", client.slot.machine, description)
            client.is_working, client.fault = True, None
            client.orders.clear()
            client.orders.append(Configure(self.settings))
            if model is not self.model:
                client.orders.append(LoadModel(client.fitted(self.model)))
            self._on_change()

    def on_lost(self, client: WorkerClient, reason: str) -> None:
        if client is self._clients.get(client.slot):
            _mark_as_out(client, reason)
            self._on_change()

    def _poll_nodes(self) -> None:
        """Runs on a thread, because Ray blocks here for as long as the head node is away."""
        known = None
        while not self._closing.is_set():
            with suppress(RayError):
                if (slots := find_slots(self.model.device)) != known:
                    self._calls.submit(partial(self._fill, known := slots))
            self._closing.wait(POLL_NODES_S)

    def _fill(self, slots: set[WorkerSlot]) -> None:
        for slot in self._clients.keys() - slots:
            _mark_as_out(self._clients[slot], "it has left the cluster")
            self._clients[slot].close()
        self._clients = {
            slot: self._clients.get(slot)
            or WorkerClient(slot, self, self._calls, self._make_worker)
            for slot in sorted(slots)
        }
        self._on_change()


def _mark_as_out(client: WorkerClient, reason: str) -> None:
    fault = f"the worker on {client.slot.machine} is out: {reason}"
    if fault != client.fault:
        log.error("%s", fault)
    client.is_working, client.fault = False, fault
