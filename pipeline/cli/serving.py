"""Runs a site in the foreground, for `run` and `demo`: signals, display and the exit status."""

import logging
import signal
import sys
import threading
import time
from pathlib import Path

from ehnet.errors import InputError
from pipeline.cli.systemd import Watchdog
from pipeline.cli.table import Row, TableContents, display
from pipeline.library.runner import CameraError, Runner
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.coordinator import Coordinator

log = logging.getLogger(__name__)

LOG_EVERY_S = 5


def serve(runner: Runner, duration_s: float | None) -> int:
    """Returns the exit status."""
    watchdog, status = Watchdog(), 0
    with (
        runner,
        display(lambda: _table(runner.coordinator), sys.stderr, log.info, LOG_EVERY_S) as show,
    ):
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: runner.stop())
        signal.signal(signal.SIGHUP, lambda *_: _on_hangup(runner))

        def tick() -> None:
            show()
            watchdog.feed()

        started = time.monotonic()
        try:
            runner.run(duration_s, tick)
        except CameraError:
            # Each failure was logged when it happened.
            status = 1
    _sum_up(runner.coordinator, time.monotonic() - started)
    return status


def _on_hangup(runner: Runner) -> None:
    """Reloads on a thread, since a file of a thousand cameras takes seconds to read."""

    def reload() -> None:
        try:
            runner.reload()
        except InputError as error:
            log.error("the old settings stay: %s", error)

    if runner.path:
        threading.Thread(target=reload, name="reload", daemon=True).start()
    else:
        runner.stop()


def _table(coordinator: Coordinator) -> TableContents:
    cameras = coordinator.cameras.values()
    rows = [Row.of(camera.status, camera.count, _progress(camera)) for camera in cameras]
    return rows, list(coordinator.open_alerts.values())


def _progress(camera: CameraState) -> str:
    pts, duration_s = camera.pts, camera.progress.duration_s
    if camera.is_live or pts is None or camera.is_over:
        return f"on {camera.machine}" if camera.machine else ""
    if not duration_s:
        return f"at {pts:.0f} s"
    return f"{min(1, pts / duration_s):.0%} of {duration_s:.0f} s"


def _sum_up(coordinator: Coordinator, seconds: float) -> None:
    for name, camera in coordinator.cameras.items():
        frames, overlay = camera.analysed, camera.camera.overlay
        log.info("%s: analysed %d frames, %.1f a second", name, frames, frames / seconds)
        if isinstance(overlay, Path) and frames and not camera.progress.overlay_fault:
            where = overlay.with_stem(f"{overlay.stem}-*") if camera.is_live else overlay
            log.info("%s: the overlay is in %s", name, where)
