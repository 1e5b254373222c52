"""The cameras and groups that are running."""

from pipeline.alerts.manager import AlertManager
from pipeline.capture.process import capture_config
from pipeline.capture.protocol import SourceDown, SourceEnded
from pipeline.config.camera import Camera
from pipeline.config.site import Site
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.group_state import GroupState
from pipeline.runtime.outputs import Outputs
from pipeline.runtime.pool import WorkerPool
from pipeline.runtime.protocol import FrameReport, ProgressReport, Report, ViewReport


class CameraRegistry:
    """Keeps the running cameras and groups in step with the settings, and routes reports to them.

    Other threads may read `cameras` and `groups`, which are replaced whole and never changed in
    place.
    """

    def __init__(self, alert_manager: AlertManager, outputs: Outputs) -> None:
        self.cameras: dict[str, CameraState] = {}
        self.groups: dict[str, GroupState] = {}
        self._groups_of: dict[str, list[GroupState]] = {}
        self._alert_manager, self._outputs = alert_manager, outputs

    def apply(self, site: Site, pool: WorkerPool) -> None:
        """Starts, updates and stops cameras to match `site`, and ends alerts that have no rule."""
        kept = {}
        for name, state in self.cameras.items():
            if name in site.cameras and _can_go_on(state.camera, site.cameras[name]):
                kept[name] = state
                state.update(site.cameras[name], site.origin)
                pool.update_camera(name, state.camera)
            else:
                pool.stop_camera(name)
                self._end(state)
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
        watched = {key for state in self.cameras.values() for key in state.alert_keys}
        watched |= {e.alert_key for group in self.groups.values() for e in group.total.evaluators}
        self._alert_manager.end(key for key in self._alert_manager.open if key not in watched)
        pool.start_cameras([state for name, state in self.cameras.items() if name not in kept])

    def handle_report(self, name: str, report: Report) -> None:
        camera, groups = self.cameras[name], self._groups_of[name]
        if isinstance(report, FrameReport):
            camera.on_frame(report)
            for group in groups:
                group.on_frame(name, report)
        elif isinstance(report, ProgressReport):
            camera.on_progress(report)
        elif isinstance(report, ViewReport):
            self._outputs.views.save(name, report.known_view)
        elif isinstance(report, SourceDown):
            camera.on_source_down(report)
            for group in groups:
                group.on_source_down(name)
        else:
            for group in groups:
                group.on_source_ended(name)
            camera.on_source_ended(report)

    def close(self) -> None:
        for state in self.cameras.values():
            self._end(state)

    def _group(self, name: str, site: Site) -> GroupState:
        group, old = site.groups[name], self.groups.get(name)
        live = site.cameras[group.members[0][0]].source.live
        if old and (old.total.config, old.live) == (group, live):
            return old
        return GroupState(name, group, self._alert_manager, self._outputs, live=live)

    def _end(self, state: CameraState) -> None:
        if not state.is_over:
            self.handle_report(state.name, SourceEnded())


def _can_go_on(old: Camera, new: Camera) -> bool:
    """A file that is to be read differently has to start again."""
    return (old.source.live and new.source.live) or capture_config(old) == capture_config(new)
