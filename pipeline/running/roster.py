"""The cameras and groups that are running, kept in step with the settings."""

from pipeline.analysis.alerts import AlertBook
from pipeline.capture.process import capture_config
from pipeline.capture.protocol import SourceDown, SourceEnded
from pipeline.config.camera import Camera
from pipeline.config.site import Site
from pipeline.running.camera_run import CameraRun
from pipeline.running.crew import Crew
from pipeline.running.group_run import GroupRun
from pipeline.sinks.outputs import Outputs
from pipeline.worker.protocol import Progress, Report, Seen


class Roster:
    """`cameras` and `groups` are replaced and never changed, so other threads may read them."""

    def __init__(self, book: AlertBook, outputs: Outputs) -> None:
        self.cameras: dict[str, CameraRun] = {}
        self.groups: dict[str, GroupRun] = {}
        self._groups_of: dict[str, list[GroupRun]] = {}
        self._book, self._outputs = book, outputs

    def apply(self, site: Site, crew: Crew) -> None:
        kept = {}
        for name, run in self.cameras.items():
            if name in site.cameras and _can_go_on(run.camera, site.cameras[name]):
                kept[name] = run
                run.adapt(site.cameras[name], site.origin)
                crew.adapt(name, run.camera)
            else:
                crew.stop(name)
                self._end(run)
        self.cameras = {
            name: kept.get(name) or CameraRun(name, camera, self._book, self._outputs, site.origin)
            for name, camera in site.cameras.items()
        }
        self.groups = {name: self._group(name, site) for name in site.groups}
        self._groups_of = {name: [] for name in self.cameras}
        for group in self.groups.values():
            for name in group.total.zones:
                self._groups_of[name].append(group)
        watched = {subject for run in self.cameras.values() for subject in run.subjects}
        watched |= {w.subject for group in self.groups.values() for w in group.total.watches}
        self._book.end(subject for subject in self._book.open if subject not in watched)
        crew.start([run for name, run in self.cameras.items() if name not in kept])

    def deliver(self, name: str, report: Report) -> None:
        run, groups = self.cameras[name], self._groups_of[name]
        if isinstance(report, Seen):
            run.on_seen(report)
            for group in groups:
                group.on_seen(name, report)
        elif isinstance(report, Progress):
            run.on_progress(report)
        elif isinstance(report, SourceDown):
            run.on_down(report.reason)
            for group in groups:
                group.on_down(name)
        else:
            for group in groups:
                group.on_ended(name)
            run.on_ended(report)

    def close(self) -> None:
        for run in self.cameras.values():
            self._end(run)

    def _group(self, name: str, site: Site) -> GroupRun:
        group, old = site.groups[name], self.groups.get(name)
        live = site.cameras[group.members[0][0]].source.live
        if old and (old.total.config, old.live) == (group, live):
            return old
        return GroupRun(name, group, self._book, self._outputs, live=live)

    def _end(self, run: CameraRun) -> None:
        if not run.is_over:
            self.deliver(run.name, SourceEnded())


def _can_go_on(old: Camera, new: Camera) -> bool:
    """A file that is to be read differently starts again."""
    return (old.source.live and new.source.live) or capture_config(old) == capture_config(new)
