"""The cameras and groups that are running, kept in step with the settings."""

from collections.abc import Callable
from dataclasses import replace

from ehnet.counter import Heads
from ehnet.engines import usable_cores
from pipeline.analysis.alerts import AlertBook
from pipeline.analysis.monitor import Monitor
from pipeline.analysis.view import View
from pipeline.capture.feed import Delivery, Feed, job_for
from pipeline.capture.protocol import Down, Ended, Job
from pipeline.config.camera import Camera
from pipeline.config.site import Site
from pipeline.result import Frame
from pipeline.running.camera_run import CameraRun
from pipeline.running.group_run import GroupRun
from pipeline.sinks.outputs import Outputs

Look = tuple[Heads, View]
"""What the inference threads make of a frame."""


class Roster:
    """`cameras` and `groups` are replaced and never changed, so other threads may read them."""

    def __init__(self, book: AlertBook, outputs: Outputs, on_remove: Callable[[str], None]) -> None:
        self.cameras: dict[str, CameraRun] = {}
        self.groups: dict[str, GroupRun] = {}
        self._book, self._outputs, self._on_remove = book, outputs, on_remove

    def apply(self, site: Site) -> None:
        kept = {}
        for name, run in self.cameras.items():
            if name in site.cameras and _can_go_on(run.camera, site.cameras[name]):
                kept[name] = self._adapt(run, site)
            else:
                self._remove(run)
        self.cameras = {name: kept.get(name) or self._start(name, site) for name in site.cameras}
        self.groups = {name: self._group(name, site) for name in site.groups}
        watched = {subject for run in self.cameras.values() for subject in run.monitor.subjects}
        watched |= {w.subject for group in self.groups.values() for w in group.total.watches}
        self._book.end(subject for subject in self._book.open if subject not in watched)

    def deliver(self, name: str, delivery: Delivery, look: Look | None = None) -> None:
        run = self.cameras[name]
        if isinstance(delivery, Frame):
            assert look is not None
            result = run.on_frame(delivery, *look)
            delivery.release()
            for group in self.groups.values():
                group.on_result(result)
        elif isinstance(delivery, Down):
            run.on_down(delivery.reason)
            for group in self.groups.values():
                group.on_down(name)
        else:
            for group in self.groups.values():
                group.on_ended(name)
            run.on_ended(delivery)

    def close(self) -> None:
        for run in self.cameras.values():
            self._remove(run)

    def _start(self, name: str, site: Site) -> CameraRun:
        camera = site.cameras[name]
        return CameraRun(name, camera, _job(camera, site), self._book, self._outputs, site.origin)

    def _adapt(self, run: CameraRun, site: Site) -> CameraRun:
        """Capture restarts only if its own settings changed, or to end its wait for a retry."""
        camera, run.origin = site.cameras[run.name], site.origin
        is_waiting = camera.source.live and run.status["state"] == "offline"
        if is_waiting or job_for(camera) != job_for(run.camera):
            run.feed.close()
            run.feed = Feed(run.name, replace(_job(camera, site), after=run.feed.job.after))
        if camera != run.camera:
            before = run.monitor if camera.source == run.camera.source else None
            run.monitor = Monitor(run.name, camera, self._book, before)
        return run

    def _group(self, name: str, site: Site) -> GroupRun:
        group, old = site.groups[name], self.groups.get(name)
        live = site.cameras[group.members[0][0]].source.live
        if old and (old.total.config, old.live) == (group, live):
            return old
        return GroupRun(name, group, self._book, self._outputs, live=live)

    def _remove(self, run: CameraRun) -> None:
        self._on_remove(run.name)
        if not run.is_over:
            self.deliver(run.name, Ended())


def _can_go_on(old: Camera, new: Camera) -> bool:
    """A file that is to be read differently starts again."""
    return (old.source.live and new.source.live) or job_for(old) == job_for(new)


def _job(camera: Camera, site: Site) -> Job:
    cores_each = usable_cores() // len(site.cameras)
    threads, slots = max(1, min(4, cores_each // 2)), 3 + max(1, min(8, cores_each))
    return replace(job_for(camera), threads=threads, slots=slots)
