"""The coordinator's line to one worker, kept up by a thread of its own."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any, Protocol

import ray
from ray.exceptions import GetTimeoutError, RayActorError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pipeline.cluster.nodes import WorkerSlot
from pipeline.cluster.placement import rated_capacity
from pipeline.cluster.remote import Order, Post, RemoteWorker
from pipeline.concurrency.call_queue import CallQueue
from pipeline.config.source import redact
from pipeline.runtime.protocol import Model, Settings
from pipeline.runtime.worker import Worker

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


class Listener(Protocol):
    """Its methods are called on the main loop."""

    settings: Settings
    model: Model
    on_posts: Callable[[list[Post]], None]

    def on_joined(self, link: "WorkerClient", model: Model, engine: str) -> None: ...

    def on_lost(self, link: "WorkerClient", reason: str) -> None: ...


class WorkerClient:
    def __init__(
        self,
        slot: WorkerSlot,
        listener: Listener,
        calls: CallQueue,
        make_worker: Callable[..., Worker],
    ) -> None:
        self.slot, self._listener, self._calls = slot, listener, calls
        self.capacity = rated_capacity(slot.cores, has_gpu=slot.gpus > 0)
        self.orders: deque[Order] = deque()
        self.is_working = False
        self.fault: str | None = None
        self._posts: list[Post] = []
        self._closing = threading.Event()
        self._actor = Actor.options(
            # Rounded down, so that a node's workers always fit it.
            num_cpus=int(slot.cores),
            num_gpus=math.floor(100 * slot.gpus) / 100,
            scheduling_strategy=NodeAffinitySchedulingStrategy(slot.node, soft=False),
        ).remote(make_worker)
        self._thread = threading.Thread(target=self._follow, name=slot.machine, daemon=True)
        self._thread.start()

    def fitted(self, model: Model) -> Model:
        """Ray shows a worker only its own GPU."""
        device = model.device.partition(":")[0] if self.slot.gpus else "cpu"
        return Model(model.weights, device, math.ceil(self.slot.cores))

    def ask(self, name: str, preview: Callable[..., Any], *arguments: Any) -> Any:
        call = self._actor.ask.options(concurrency_group="previews")
        try:
            return ray.get(call.remote(name, preview, *arguments), timeout=PREVIEW_S)
        except RayError:
            return None

    def close(self) -> None:
        self._closing.set()

    def last_posts(self, deadline: float) -> list[Post]:
        """After `close`. The first of them may have been delivered already."""
        self._thread.join(max(0, deadline - time.monotonic()))
        return self._posts

    def _follow(self) -> None:
        wait_s = RETRY_S
        while not self._closing.is_set():
            started = time.monotonic()
            try:
                self._work()
            except Exception as error:
                self._tell(self._listener.on_lost, self, _explain(error))
                if self._closing.is_set():
                    return
                with suppress(RayError):
                    ray.kill(self._actor, no_restart=False)
                # A worker that keeps failing must not keep drawing cameras to itself.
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
        engine = ray.get(begun, timeout=0.2)
        self._tell(self._listener.on_joined, self, model, engine)
        while not self._closing.is_set():
            orders = [self.orders.popleft() for _ in range(len(self.orders))]
            sent_at = time.monotonic()
            self._posts = ray.get(self._actor.exchange.remote(orders, sent_at), timeout=SILENT_S)
            if self._posts:
                self._tell(self._listener.on_posts, self._posts)
            time.sleep(max(0, sent_at + EXCHANGE_EVERY_S - time.monotonic()))
        self._posts = self._posts + ray.get(self._actor.finish.remote(), timeout=FINISH_S)

    def _tell(self, method: Callable[..., None], *arguments: Any) -> None:
        """Waits until it is done, so that a busy main loop slows the worker and loses nothing."""
        done = self._calls.call(partial(method, *arguments))
        while not self._closing.is_set() and not wait([done], 0.1).done:
            pass


def _explain(error: Exception) -> str:
    if isinstance(error, GetTimeoutError):
        return "it does not answer"
    if isinstance(error, RayActorError):
        return "its process is gone"
    cause = error.cause if isinstance(error, RayTaskError) else error
    return redact(str(cause) or repr(cause))
