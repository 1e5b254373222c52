"""The coordinator's connection to one worker of a cluster."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any, Protocol

import ray
from ray.exceptions import GetTimeoutError, RayActorError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pipeline.cluster.nodes import WorkerSlot
from pipeline.cluster.placement import rated_capacity
from pipeline.cluster.protocol import Order, RemoteReport
from pipeline.cluster.remote import RemoteWorker, WorkerFactory
from pipeline.concurrency.call_queue import CallQueue
from pipeline.config.source import redact
from pipeline.inference.model import ModelSpec
from pipeline.runtime.pool import Answer, Arguments, Preview
from pipeline.runtime.protocol import WorkerSettings

SILENT_S = 5
"""Ray itself takes up to a minute to give up on a machine that has lost power or its network."""
STARTING_S = 120
PREVIEW_S = 1
"""A browser has few connections, and its counts must not wait behind a silent node's pictures."""
FINISH_S = 12
EXCHANGE_EVERY_S = 0.05
"""Each call costs Ray a millisecond or two, so reports travel in batches."""
RETRY_S, LONGEST_RETRY_S = 2, 120

# Previews have threads of their own, so that no dashboard can make a worker look silent.
OPTIONS: dict[str, Any] = {"max_restarts": -1, "concurrency_groups": {"previews": 2}}
Actor: Any = ray.remote(**OPTIONS)(RemoteWorker)


class ClientListener(Protocol):
    """Gives a `WorkerClient` what its worker starts with, and is called on the main loop."""

    settings: WorkerSettings
    model: ModelSpec
    on_reports: Callable[[list[RemoteReport]], None]

    def on_joined(self, client: "WorkerClient", model: ModelSpec, description: str) -> None: ...

    def on_lost(self, client: "WorkerClient", reason: str) -> None: ...


class WorkerClient:
    """Starts one Ray actor, exchanges orders and reports with it, and restarts it when it fails."""

    def __init__(
        self,
        slot: WorkerSlot,
        listener: ClientListener,
        calls: CallQueue,
        make_worker: WorkerFactory,
    ) -> None:
        self.slot, self._listener, self._calls = slot, listener, calls
        self.capacity = rated_capacity(slot.cores, has_gpu=slot.gpus > 0)
        self.orders: deque[Order] = deque()
        """These go to the worker with the next exchange."""
        self.is_working = False
        self.fault: str | None = None
        self._reports: list[RemoteReport] = []
        self._closing = threading.Event()
        self._actor = Actor.options(
            # Rounded down, so that a node's workers always fit on it.
            num_cpus=int(slot.cores),
            num_gpus=math.floor(100 * slot.gpus) / 100,
            scheduling_strategy=NodeAffinitySchedulingStrategy(slot.node, soft=False),
        ).remote(make_worker)
        self._thread = threading.Thread(target=self._supervise, name=slot.machine, daemon=True)
        self._thread.start()

    def fitted(self, model: ModelSpec) -> ModelSpec:
        """Returns the model for this worker's hardware. Ray shows a worker only its own GPU."""
        device = model.device.partition(":")[0] if self.slot.gpus else "cpu"
        return replace(model, device=device, cores=math.ceil(self.slot.cores))

    def ask(
        self,
        name: str,
        preview: Preview[Arguments, Answer],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Answer | None:
        call = self._actor.ask.options(concurrency_group="previews")
        try:
            return ray.get(call.remote(name, preview, *arguments, **options), timeout=PREVIEW_S)
        except RayError:
            return None

    def close(self) -> None:
        self._closing.set()

    def last_reports(self, deadline: float) -> list[RemoteReport]:
        """Call this after `close`. The first of the reports may have been delivered already."""
        self._thread.join(max(0, deadline - time.monotonic()))
        return self._reports

    def _supervise(self) -> None:
        wait_s = RETRY_S
        while not self._closing.is_set():
            started = time.monotonic()
            try:
                self._work()
            except Exception as error:
                self._on_main_loop(partial(self._listener.on_lost, self, _explain(error)))
                if self._closing.is_set():
                    return
                with suppress(RayError):
                    ray.kill(self._actor, no_restart=False)
                # The wait grows, or a worker that keeps failing would keep being given cameras.
                wait_s = RETRY_S if time.monotonic() - started > LONGEST_RETRY_S else wait_s
                self._closing.wait(wait_s)
                wait_s = min(2 * wait_s, LONGEST_RETRY_S)

    def _work(self) -> None:
        settings, model = self._listener.settings, self._listener.model
        begun = self._actor.begin.remote(version("crowdwatch"), settings, self.fitted(model))
        deadline = time.monotonic() + STARTING_S
        while not ray.wait([begun], timeout=0.2)[0] and time.monotonic() < deadline:
            if self._closing.is_set():
                return
        description = ray.get(begun, timeout=0.2)
        self._on_main_loop(partial(self._listener.on_joined, self, model, description))
        while not self._closing.is_set():
            orders = [self.orders.popleft() for _ in range(len(self.orders))]
            sent_at = time.monotonic()
            self._reports = ray.get(self._actor.exchange.remote(orders, sent_at), timeout=SILENT_S)
            if self._reports:
                self._on_main_loop(partial(self._listener.on_reports, self._reports))
            time.sleep(max(0, sent_at + EXCHANGE_EVERY_S - time.monotonic()))
        self._reports = self._reports + ray.get(self._actor.finish.remote(), timeout=FINISH_S)

    def _on_main_loop(self, function: Callable[[], None]) -> None:
        """Waits until it has run, so that a busy main loop slows the worker and loses nothing."""
        done = self._calls.submit(function)
        while not self._closing.is_set() and not wait([done], 0.1).done:
            pass


def _explain(error: Exception) -> str:
    if isinstance(error, GetTimeoutError):
        return "it does not answer"
    if isinstance(error, RayActorError):
        return "its process is gone"
    cause = error.cause if isinstance(error, RayTaskError) else error
    return redact(str(cause) or repr(cause))
