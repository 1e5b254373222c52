"""Counting on a cluster."""

import itertools
import logging
import time
from collections import defaultdict
from multiprocessing.connection import wait
from typing import NamedTuple

from pipeline.alerts.manager import AlertManager
from pipeline.capture.protocol import SourceDown, SourceEnded
from pipeline.cluster import placement
from pipeline.cluster.actor_manager import ActorManager
from pipeline.cluster.client import WorkerClient
from pipeline.cluster.protocol import (
    AcceptView,
    CameraStart,
    Order,
    RemoteReport,
    StartCameras,
    StopCamera,
    UpdateCamera,
)
from pipeline.cluster.remote import WorkerFactory
from pipeline.concurrency.call_queue import CallQueue
from pipeline.config.camera import Camera
from pipeline.inference.model import ModelSpec
from pipeline.messages.alert import AlertEvent
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.pool import Answer, Arguments, Preview
from pipeline.runtime.protocol import ProgressReport, ViewReport, WorkerSettings
from pipeline.runtime.registry import CameraRegistry
from pipeline.runtime.worker import TICK_S, Worker

log = logging.getLogger(__name__)

REBALANCE_S = 15


class _Owner(NamedTuple):
    """The worker that has a camera, and the number that it was given with it."""

    client: WorkerClient
    generation: int


class ClusterWorkerPool:
    """A `WorkerPool` that divides the cameras among Ray workers, and moves them when one fails.

    It takes a camera's reports only from its current owner, so no camera is ever published twice.
    """

    is_stuck = False

    def __init__(
        self,
        settings: WorkerSettings,
        alert_manager: AlertManager,
        calls: CallQueue,
        registry: CameraRegistry,
        make_worker: WorkerFactory = Worker,
    ) -> None:
        self._alert_manager, self._calls, self._registry = alert_manager, calls, registry
        self._actors = ActorManager(settings, calls, make_worker, self._receive, self._on_change)
        self._cameras: dict[str, CameraState] = {}
        self._owners: dict[str, _Owner] = {}
        self._unreadable_elsewhere: set[str] = set()
        self._generations = itertools.count()
        self._is_gathering = True
        """At the start, cameras wait for the slower workers, so that they need not move later."""
        self._rebalance_at = time.monotonic() + REBALANCE_S

    @property
    def faults(self) -> list[str]:
        return self._actors.faults

    def check_device(self, device: str) -> None:
        """Any device will do, since a node that has it may join later."""

    def load_model(self, spec: ModelSpec) -> None:
        self._actors.load_model(spec)

    def configure(self, settings: WorkerSettings) -> None:
        self._actors.configure(settings)

    def start_cameras(self, cameras: list[CameraState]) -> None:
        self._cameras |= {camera.name: camera for camera in cameras}
        self._rebalance()

    def update_camera(self, name: str, camera: Camera) -> None:
        if (owner := self._owners.get(name)) and not self._may_take(owner.client, name):
            self._withdraw(name, "it is moving to the coordinator's machine")
        self._order(name, UpdateCamera(name, camera))

    def stop_camera(self, name: str) -> None:
        self._order(name, StopCamera(name))
        self._owners.pop(name, None)
        self._unreadable_elsewhere.discard(name)
        del self._cameras[name]

    def accept_view(self, name: str) -> None:
        self._order(name, AcceptView(name))

    def step(self) -> None:
        wait([self._calls.wakeup], TICK_S)
        self._calls.run_pending()
        if time.monotonic() >= self._rebalance_at:
            self._is_gathering = False
            self._measure_capacities()
            self._rebalance()

    def ask(
        self,
        name: str,
        preview: Preview[Arguments, Answer],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> Answer | None:
        owner = self._owners.get(name)
        return owner.client.ask(name, preview, *arguments, **options) if owner else None

    def close(self) -> None:
        reports = self._actors.close()
        self._receive([r for r in reports if isinstance(r.content, ProgressReport | ViewReport)])

    def _receive(self, reports: list[RemoteReport]) -> None:
        for name, generation, report in reports:
            if not (owner := self._owners.get(name)) or owner.generation != generation:
                continue
            client = owner.client
            if isinstance(report, AlertEvent):
                self._alert_manager.adopt(report)
            elif isinstance(report, SourceEnded) and report.failed and self._can_try_here(client):
                self._unreadable_elsewhere.add(name)
                self._withdraw(name, f"{client.slot.machine} cannot read it")
                self._rebalance()
            else:
                fault = report.overlay_fault if isinstance(report, ProgressReport) else None
                if fault and fault != self._cameras[name].progress.overlay_fault:
                    log.error("%s: %s", client.slot.machine, fault)
                self._registry.handle_report(name, report)

    def _on_change(self) -> None:
        for name, owner in list(self._owners.items()):
            if owner.client.fault:
                self._withdraw(name, owner.client.fault)
        self._is_gathering = self._is_gathering and self._actors.is_starting
        self._rebalance()

    def _rebalance(self) -> None:
        if self._is_gathering:
            return
        self._rebalance_at = time.monotonic() + REBALANCE_S
        cameras = {name: state for name, state in self._cameras.items() if not state.is_over}
        before = {name: owner.client for name, owner in self._owners.items() if name in cameras}
        placed = placement.place_cameras(
            {name: _load(state, state.camera.rate) for name, state in cameras.items()},
            {client: client.capacity for client in self._actors.working},
            before,
            self._may_take,
            movable=[name for name, state in cameras.items() if state.is_live],
        )
        starts: dict[WorkerClient, dict[str, CameraStart]] = defaultdict(dict)
        for name, state in cameras.items():
            if (client := placed.get(name)) is None:
                where = "the coordinator's machine" if self._actors.working else "the cluster"
                self._registry.handle_report(name, SourceDown(f"{where} has no worker to take it"))
            elif client is not before.get(name):
                starts[client][name] = self._assign(state, client)
        for client, its_cameras in starts.items():
            client.orders.append(StartCameras(its_cameras))

    def _assign(self, state: CameraState, client: WorkerClient) -> CameraStart:
        if state.name in self._owners:
            self._withdraw(state.name, f"it is moving to {client.slot.machine}")
        self._owners[state.name] = owner = _Owner(client, next(self._generations))
        state.machine = client.slot.machine
        open_alerts = self._alert_manager.open
        its_alerts = [open_alerts[key] for key in state.alert_keys & open_alerts.keys()]
        return CameraStart(owner.generation, state.assignment, its_alerts)

    def _withdraw(self, name: str, reason: str) -> None:
        self._order(name, StopCamera(name))
        del self._owners[name]
        self._cameras[name].machine = None
        if not self._cameras[name].is_over:
            self._registry.handle_report(name, SourceDown(reason))

    def _order(self, name: str, order: Order) -> None:
        """Sends an order to the worker that has this camera, if any has."""
        if owner := self._owners.get(name):
            owner.client.orders.append(order)

    def _measure_capacities(self) -> None:
        for client in self._actors.working:
            its = [self._cameras[n] for n, owner in self._owners.items() if owner.client is client]
            achieved = [(_load(s, s.fps), s.is_overloaded) for s in its if s.fps]
            client.capacity = placement.revised_capacity(client.capacity, achieved)

    def _may_take(self, client: WorkerClient, name: str) -> bool:
        return client.slot.is_here or not self._is_only_here(name)

    def _is_only_here(self, name: str) -> bool:
        """On another machine, the same device or loopback address would be another camera."""
        return name in self._unreadable_elsewhere or self._cameras[name].camera.source.is_attached

    def _can_try_here(self, failed: WorkerClient) -> bool:
        return not failed.slot.is_here and any(c.slot.is_here for c in self._actors.working)


def _load(state: CameraState, fps: float | None) -> float:
    return placement.load(state.last_report.size if state.last_report else None, fps)
