"""The cameras and groups that are running, kept in step with the settings."""

from pipeline.alerts.manager import AlertManager
from pipeline.capture.process import capture_config
from pipeline.capture.protocol import SourceDown, SourceEnded
from pipeline.config.camera import Camera
from pipeline.config.site import Site
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.group_state import GroupState
from pipeline.runtime.outputs import Outputs
from pipeline.runtime.pool import WorkerPool
from pipeline.runtime.protocol import FrameReport, ProgressReport, Report


class CameraRegistry:
    """`cameras` and `groups` are replaced and never changed, so other threads may read them."""

    def __init__(self, alert_manager: AlertManager, outputs: Outputs) -> None:
        self.cameras: dict[str, CameraState] = {}
        self.groups: dict[str, GroupState] = {}
        self._groups_of: dict[str, list[GroupState]] = {}
        self._alert_manager, self._outputs = alert_manager, outputs

    def apply(self, site: Site, pool: WorkerPool) -> None:
        kept = {}
        for name, run in self.cameras.items():
            if name in site.cameras and _can_go_on(run.camera, site.cameras[name]):
                kept[name] = run
                run.adapt(site.cameras[name], site.origin)
                pool.adapt(name, run.camera)
            else:
                pool.stop(name)
                self._end(run)
        self.cameras = {
            name: kept.get(name)
            or CameraState(name, camera, self._alert_manager, self._outputs, site.origin)
            for name, camera in site.cameras.items()
        }
        self.groups = {name: self._group(name, site) for name in site.groups}
        self._groups_of = {name: [] for name in self.cameras}
        for group in self.groups.values():
            for name in group.total.zones:
                self._groups_of[name].append(group)
        watched = {alert_key for run in self.cameras.values() for alert_key in run.alert_keys}
        watched |= {w.alert_key for group in self.groups.values() for w in group.total.evaluators}
        self._alert_manager.end(
            alert_key for alert_key in self._alert_manager.open if alert_key not in watched
        )
        pool.start([run for name, run in self.cameras.items() if name not in kept])

    def deliver(self, name: str, report: Report) -> None:
        run, groups = self.cameras[name], self._groups_of[name]
        if isinstance(report, FrameReport):
            run.on_seen(report)
            for group in groups:
                group.on_seen(name, report)
        elif isinstance(report, ProgressReport):
            run.on_progress(report)
        elif isinstance(report, SourceDown):
            run.on_down(report)
            for group in groups:
                group.on_down(name)
        else:
            for group in groups:
                group.on_ended(name)
            run.on_ended(report)

    def close(self) -> None:
        for run in self.cameras.values():
            self._end(run)

    def _group(self, name: str, site: Site) -> GroupState:
        group, old = site.groups[name], self.groups.get(name)
        live = site.cameras[group.members[0][0]].source.live
        if old and (old.total.config, old.live) == (group, live):
            return old
        return GroupState(name, group, self._alert_manager, self._outputs, live=live)

    def _end(self, run: CameraState) -> None:
        if not run.is_over:
            self.deliver(run.name, SourceEnded())


def _can_go_on(old: Camera, new: Camera) -> bool:
    """A file that is to be read differently starts again."""
    return (old.source.live and new.source.live) or capture_config(old) == capture_config(new)
