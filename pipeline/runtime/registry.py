"""The cameras and groups that are running."""

from pipeline.alerts.manager import AlertManager
from pipeline.capture.process import capture_config
from pipeline.capture.protocol import SourceDown, SourceEnded
from pipeline.config.site import Site
from pipeline.messages.alert import AlertEvent
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.dating import date_recordings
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
            if name in site.cameras and _can_go_on(state, site):
                kept[name] = state
                state.update(site)
                pool.update_camera(name, state.dated_camera)
            else:
                pool.stop_camera(name)
                self._end(state)
        new = [name for name in site.cameras if name not in kept]
        starts = date_recordings(site, new, self._outputs.recordings)
        self.cameras = {
            name: kept.get(name)
            or CameraState(name, site, starts.get(name), self._alert_manager, self._outputs)
            for name in site.cameras
        }
        self.groups = {name: self._group(name, site, set(starts)) for name in site.groups}
        self._groups_of = {name: [] for name in self.cameras}
        for group in self.groups.values():
            for name in group.total.members:
                self._groups_of[name].append(group)
        watched = {key for state in self.cameras.values() for key in state.alert_keys}
        watched |= {e.alert_key for group in self.groups.values() for e in group.total.evaluators}
        self._alert_manager.end(key for key in self._alert_manager.open if key not in watched)
        pool.start_cameras([self.cameras[name] for name in new])

    def handle_report(self, name: str, report: Report) -> None:
        camera, groups = self.cameras[name], self._groups_of[name]
        if isinstance(report, FrameReport):
            crossings = camera.on_frame(report)
            for group in groups:
                group.on_frame(name, report, crossings)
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

    def date_alert(self, event: AlertEvent) -> AlertEvent:
        """Adds a recording's alert to its history, and returns it with its `recorded_at`."""
        owner = (
            self.groups.get(event.group) if event.group else self.cameras.get(event.camera or "")
        )
        return owner.history.add_alert(event) if owner else event

    def close(self) -> None:
        for state in self.cameras.values():
            self._end(state)

    def _group(self, name: str, site: Site, restarted: set[str]) -> GroupState:
        """`restarted` are the recordings that start from their beginning."""
        group, old = site.groups[name], self.groups.get(name)
        feeds = {camera: self.cameras[camera].history for camera, _ in group.members}
        starts = {camera: feed.start for camera, feed in feeds.items() if feed.start}
        settings = (group, not starts, site.timezone)
        is_same = old and (old.total.config, old.live, old.timezone) == settings
        if restarted >= feeds.keys():
            old = None
        if old and is_same:
            return old
        state = GroupState(name, site, starts, self._alert_manager, self._outputs, old)
        for camera in feeds:
            if self.cameras[camera].is_over:
                state.on_source_ended(camera)
        return state

    def _end(self, state: CameraState) -> None:
        if not state.is_over:
            self.handle_report(state.name, SourceEnded())


def _can_go_on(state: CameraState, site: Site) -> bool:
    """A file that is to be read or dated differently has to start again."""
    old, new = state.camera, site.cameras[state.name]
    if old.source.live and new.source.live:
        return True
    is_same_time = (old.starts_at, state.timezone) == (new.starts_at, site.timezone)
    return is_same_time and capture_config(old) == capture_config(new)
