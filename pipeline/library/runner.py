"""Running a whole site from Python. `crowdwatch run` is built on this."""

import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Self

from ehnet.errors import InputError
from pipeline.config.loading import load_site
from pipeline.config.services import EMBEDDED, redis_option
from pipeline.config.site import Site
from pipeline.inference.model import HeadFinder
from pipeline.messages.alert import AlertEvent
from pipeline.messages.count import CountMessage
from pipeline.runtime.coordinator import Coordinator, PoolFactory
from pipeline.runtime.embedded_redis import embedded_redis
from pipeline.runtime.local_pool import LocalWorkerPool
from pipeline.sinks.base import Sink
from pipeline.sinks.callbacks import CallbackSink
from pipeline.storage.lock import locked


class CameraError(RuntimeError):
    """A file could not be read, or its overlay could not be written. The others were counted."""


def run(
    config: str | PathLike[str],
    *,
    on_count: Callable[[CountMessage], object] | None = None,
    on_alert: Callable[[AlertEvent], object] | None = None,
    sinks: Iterable[Sink] = (),
    duration: float | None = None,
    redis: str | None = None,
    cluster: str | None = None,
    counter: HeadFinder | None = None,
) -> None:
    """Runs a cameras.yaml as `crowdwatch run` does, until its files end or `duration` seconds pass.

    The callbacks and `sinks` get the messages in addition to the outputs that the file names. They
    are called on a thread of their own, and an error in one ends the run and is raised here. See
    `Runner` for the other arguments and errors.
    """
    callbacks = [CallbackSink(on_count, on_alert)] if on_count or on_alert else []
    sinks = [*callbacks, *sinks]
    with Runner(config, sinks=sinks, redis=redis, cluster=cluster, counter=counter) as runner:
        runner.run(duration)


class Runner:
    """One run of a site, which another thread can stop or reload. Use it in a `with` block.

    `redis` replaces the file's Redis address, and `cluster` is a Ray head's `HOST:PORT` or `auto`.
    `counter` replaces the file's model: it takes an RGB array and returns `ehnet.counter.Heads`.
    """

    coordinator: Coordinator

    def __init__(
        self,
        config: str | PathLike[str] | Site,
        *,
        sinks: Iterable[Sink] = (),
        redis: str | None = None,
        cluster: str | None = None,
        counter: HeadFinder | None = None,
    ) -> None:
        redis = redis_option(redis) if redis else None
        self._site = config if isinstance(config, Site) else load_site(Path(config))
        self.path = Path(self._site.origin.file).absolute() if self._site.origin.file else None
        """The cameras.yaml, unless the settings did not come from a file."""
        self._redis, self._cluster = redis or self._site.redis, cluster
        self._sinks, self._counter = list(sinks), counter
        self._reloading = threading.Lock()

    def __enter__(self) -> Self:
        """Locks the state folder, joins the cluster, and starts the outputs and the dashboard."""
        with ExitStack() as stack:
            stack.enter_context(locked(self._site.state_dir))
            make_pool = LocalWorkerPool if self._cluster is None else _join(self._cluster, stack)
            url = self._redis
            if url == EMBEDDED:
                url = stack.enter_context(embedded_redis(self._site.prefix))
            self.coordinator = Coordinator(self._site, url, make_pool, self._sinks, self._counter)
            stack.callback(self.coordinator.close)
            if self._site.web and self.path:
                from pipeline.web.server import serving_dashboard

                stack.enter_context(serving_dashboard(self.coordinator, self.path))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def run(
        self, duration: float | None = None, on_tick: Callable[[], None] = lambda: None
    ) -> None:
        """Counts until all files end, `stop` is called or `duration` seconds pass.

        The main loop calls `on_tick` about ten times a second. This raises `InputError` for wrong
        settings, `InferenceError` if the model fails and, at the end, `CameraError` if a file did.
        """
        self.coordinator.run(duration, on_tick)
        cameras = self.coordinator.cameras.values()
        if self.coordinator.ran_out and (unfit := [c.name for c in cameras if c.never_fitted]):
            raise InputError(f"the settings of {', '.join(unfit)} do not fit the picture")
        failures = [f"{c.name}: {c.status.reason}" for c in cameras if c.has_failed]
        # A file's overlay, unlike a live camera's, is part of what the run was asked to make.
        failures += [
            f"{camera.name}: {camera.progress.overlay_fault}"
            for camera in cameras
            if camera.progress.overlay_fault and not camera.is_live
        ]
        if failures:
            raise CameraError("\n".join(failures))

    def stop(self) -> None:
        """Makes `run` return. Any thread, sink or signal handler may call it."""
        self.coordinator.stop()

    def reload(self) -> None:
        """Applies the edited cameras.yaml. Call it from another thread, while `run` is running.

        If the file has a mistake, this raises `InputError` and the old settings stay.
        """
        if self.path is None:
            raise InputError("these settings did not come from a file")
        with self._reloading:
            site = load_site(self.path)
            self.coordinator.check_reconfigurable(site)
            self.coordinator.calls.submit(partial(self.coordinator.reconfigure, site)).result()


def _join(address: str, stack: ExitStack) -> PoolFactory:
    if not find_spec("ray"):
        raise InputError("--cluster needs the `cluster` extra: pip install '.[cluster]'")
    from pipeline.cluster.nodes import joined
    from pipeline.cluster.pool import ClusterWorkerPool

    stack.enter_context(joined(address))
    return ClusterWorkerPool
