"""Runs a site in the foreground, for `run` and `demo`: signals, display and the exit status."""

import logging
import signal
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from ehnet.errors import InputError
from pipeline.cli.table import Row, Snapshot, display
from pipeline.config.loading import load_site
from pipeline.config.services import EMBEDDED
from pipeline.config.site import Site
from pipeline.running.camera_run import CameraRun
from pipeline.running.site_run import SiteRun
from pipeline.running.state_lock import locked
from pipeline.sinks.embedded_redis import embedded_redis

log = logging.getLogger(__name__)

LOG_EVERY_S = 5


def serve(site: Site, path: Path | None, redis: str | None, duration_s: float | None) -> int:
    with ExitStack() as stack:
        stack.enter_context(locked(site.state_dir))
        url = redis or site.redis
        run = SiteRun(site, stack.enter_context(embedded_redis()) if url == EMBEDDED else url)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: run.stop())
        signal.signal(signal.SIGHUP, lambda *_: _reload(run, path))
        if site.web and path:
            from pipeline.web.server import serving_dashboard

            stack.enter_context(serving_dashboard(run, path))
        tick = stack.enter_context(
            display(lambda: _snapshot(run), sys.stderr, log.info, LOG_EVERY_S)
        )
        started = time.monotonic()
        run.run(duration_s, tick)
    return _sum_up(run, time.monotonic() - started)


def _reload(run: SiteRun, path: Path | None) -> None:
    def apply(path: Path) -> None:
        try:
            run.reconfigure(load_site(path))
        except InputError as error:
            log.error("the old settings stay: %s", error)

    if path:
        run.inbox.call(lambda: apply(path))
    else:
        run.stop()


def _snapshot(run: SiteRun) -> Snapshot:
    rows = [Row(camera.status, camera.count, _progress(camera)) for camera in run.cameras.values()]
    return rows, list(run.alerts.values())


def _progress(camera: CameraRun) -> str:
    result, duration_s = camera.result, camera.feed.duration_s
    if camera.camera.source.live or not result or camera.is_over:
        return ""
    if not duration_s:
        return f"at {result.pts:.0f} s"
    return f"{min(1, result.pts / duration_s):.0%} of {duration_s:.0f} s"


def _sum_up(run: SiteRun, seconds: float) -> int:
    for name, camera in run.cameras.items():
        frames, overlay = camera.analysed, camera.camera.overlay
        log.info("%s: analysed %d frames, %.1f a second", name, frames, frames / seconds)
        if overlay and frames and not run.outputs.faults(name):
            where = overlay.with_stem(f"{overlay.stem}-*") if camera.camera.source.live else overlay
            log.info("%s: the overlay is in %s", name, where)
    if run.ran_out and any(camera.never_fitted for camera in run.cameras.values()):
        return 2
    return int(any(c.has_failed for c in run.cameras.values()) or bool(run.outputs.lost_overlays()))
