"""Runs a site in the foreground, for `run` and `demo`: signals, display and the exit status."""

import logging
import signal
import sys
import threading
import time
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from ehnet.errors import InputError
from pipeline.cli.systemd import Watchdog
from pipeline.cli.table import Row, TableContents, display
from pipeline.config.loading import load_site
from pipeline.config.services import EMBEDDED
from pipeline.config.site import Site
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.coordinator import Coordinator
from pipeline.runtime.embedded_redis import embedded_redis
from pipeline.runtime.pool import LocalWorkerPool, PoolFactory
from pipeline.storage.lock import locked

log = logging.getLogger(__name__)

LOG_EVERY_S = 5
_reloading = threading.Lock()


def serve(
    site: Site,
    path: Path | None,
    redis: str | None,
    duration_s: float | None,
    cluster: str | None = None,
) -> int:
    watchdog = Watchdog()
    with ExitStack() as stack:
        stack.enter_context(locked(site.state_dir))
        make_pool = _join(cluster, stack) if cluster is not None else LocalWorkerPool
        url = redis or site.redis
        run = Coordinator(
            site, stack.enter_context(embedded_redis()) if url == EMBEDDED else url, make_pool
        )
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: run.stop())
        signal.signal(signal.SIGHUP, lambda *_: _reload(run, path))
        if site.web and path:
            from pipeline.web.server import serving_dashboard

            stack.enter_context(serving_dashboard(run, path))
        show = stack.enter_context(
            display(lambda: _snapshot(run), sys.stderr, log.info, LOG_EVERY_S)
        )

        def tick() -> None:
            show()
            watchdog.feed()

        started = time.monotonic()
        run.run(duration_s, tick)
    return _sum_up(run, time.monotonic() - started)


def _join(address: str, stack: ExitStack) -> PoolFactory:
    if not find_spec("ray"):
        raise InputError("--cluster needs the `cluster` extra: pip install '.[cluster]'")
    from pipeline.cluster.nodes import joined
    from pipeline.cluster.pool import ClusterWorkerPool

    stack.enter_context(joined(address))
    return ClusterWorkerPool


def _reload(run: Coordinator, path: Path | None) -> None:
    """On a thread, since a file of a thousand cameras takes seconds to read."""

    def apply(path: Path) -> None:
        try:
            with _reloading:
                site = load_site(path)
                run.check_reconfigurable(site)
                run.calls.call(partial(run.reconfigure, site)).result()
        except InputError as error:
            log.error("the old settings stay: %s", error)

    if path:
        threading.Thread(target=apply, args=(path,), name="reload", daemon=True).start()
    else:
        run.stop()


def _snapshot(run: Coordinator) -> TableContents:
    rows = [Row(camera.status, camera.count, _progress(camera)) for camera in run.cameras.values()]
    return rows, list(run.alerts.values())


def _progress(camera: CameraState) -> str:
    result, duration_s = camera.seen, camera.progress.duration_s
    if camera.is_live or not result or camera.is_over:
        return f"on {camera.machine}" if camera.machine else ""
    if not duration_s:
        return f"at {result.pts:.0f} s"
    return f"{min(1, result.pts / duration_s):.0%} of {duration_s:.0f} s"


def _sum_up(run: Coordinator, seconds: float) -> int:
    for name, camera in run.cameras.items():
        frames, overlay = camera.analysed, camera.camera.overlay
        log.info("%s: analysed %d frames, %.1f a second", name, frames, frames / seconds)
        if overlay and frames and not camera.progress.overlay_fault:
            where = overlay.with_stem(f"{overlay.stem}-*") if camera.is_live else overlay
            log.info("%s: the overlay is in %s", name, where)
    if run.ran_out and any(camera.never_fitted for camera in run.cameras.values()):
        return 2
    return int(any(_has_failed(camera) for camera in run.cameras.values()))


def _has_failed(camera: CameraState) -> bool:
    """A file's overlay, unlike a live one, is part of what the run was asked to make."""
    return camera.has_failed or (not camera.is_live and camera.progress.overlay_fault is not None)
