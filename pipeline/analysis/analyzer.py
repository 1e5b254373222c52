"""Everything that is worked out for one camera, frame by frame."""

from dataclasses import replace

import numpy as np

from ehnet.counter import Heads
from pipeline.alerts.evaluator import RuleEvaluator, alert_key_of, is_obscured, metric_value
from pipeline.alerts.manager import AlertKey, AlertManager
from pipeline.analysis.cadence import Cadence
from pipeline.analysis.density import fruin_level
from pipeline.analysis.flow import measure_flow
from pipeline.analysis.health.known_view import KnownView
from pipeline.analysis.health.monitor import CameraHealth, fault_keys
from pipeline.analysis.health.view import View
from pipeline.analysis.layout import Layout
from pipeline.analysis.movement import Followed, Movement
from pipeline.analysis.occlusion import Occlusion, estimate_hidden
from pipeline.analysis.result import FrameResult
from pipeline.analysis.waiting import Waits
from pipeline.analysis.zone_stats import ZoneStats
from pipeline.capture.frame import Frame
from pipeline.config.base import Problem
from pipeline.config.camera import MIN_TRACKING_FPS, Camera
from pipeline.config.floor import apply
from pipeline.config.orientation import Orientation
from pipeline.config.rules import DWELL_METRICS, FLOW_METRICS, LINE_METRICS
from pipeline.messages.count import (
    PeakPosition,
    PictureReading,
    ZoneReading,
    ZoneReadingWithFlow,
)

TRACKED_METRICS = (*LINE_METRICS, *FLOW_METRICS, *DWELL_METRICS)
SLOWEST_FPS = 0.8 * MIN_TRACKING_FPS
"""A camera that is set to the lowest rate may lose a frame now and then."""


def alert_keys_of(name: str, camera: Camera) -> set[AlertKey]:
    """Returns every alert that a camera's analyzer can raise."""
    faults = fault_keys(name, camera.ignore_faults)
    return {*(alert_key_of(rule, name) for rule in camera.rules), *faults.values()}


def _doubtful(detected: Heads, possible: Heads) -> Heads:
    return possible.where(possible.scores < detected.scores.min(initial=np.inf))


class CameraAnalyzer:
    """Turns the heads in one camera's frames into readings, and applies its alert rules to them."""

    def __init__(
        self,
        name: str,
        camera: Camera,
        alert_manager: AlertManager,
        before: "CameraAnalyzer | None" = None,
        line_totals: dict[str, tuple[int, int]] | None = None,
        known_view: KnownView | None = None,
    ) -> None:
        """`before` analysed the same source under older settings. What still holds is kept."""
        self.name, self.camera, self._alert_manager = name, camera, alert_manager
        self.alert_keys: set[AlertKey] = alert_keys_of(name, camera)
        self.size: tuple[int, int] | None = None
        self.layout: Layout | None = None
        self.problem: Problem | None = None
        """Why the settings do not fit a picture of this size. Nothing is counted meanwhile."""
        self.health: CameraHealth = CameraHealth(name, camera, alert_manager, known_view)
        self._evaluators: list[RuleEvaluator] = [
            RuleEvaluator(rule, alert_manager, camera=name) for rule in camera.rules
        ]
        self._movement = Movement(camera, line_totals or {})
        self._flow_zones = {zone for zone in camera.zones if camera.has_flow(zone)}
        self._stats: dict[str | None, ZoneStats] = {
            zone: ZoneStats(camera.limits(zone)) for zone in [None, *camera.zones]
        }
        self._orientation: Orientation | None = None
        self._cadence = Cadence(camera.rate)
        if before:
            self._take_over(before)
        self.lose_sight()

    @property
    def too_slow(self) -> str | None:
        """Says so if the frames that really come are too few for the lines, flow or dwell."""
        fps = self._cadence.fps
        if not self.camera.follows_people or fps is None or fps >= SLOWEST_FPS:
            return None
        return (
            f"fewer than {MIN_TRACKING_FPS} frames a second are analysed, so lines, flow and dwell "
            "miss people"
        )

    def orient(self, orientation: Orientation) -> None:
        """Says which way is up in the frames that follow, and what shape their pixels have."""
        if orientation != self._orientation:
            self._orientation, self.size = orientation, None

    def lose_sight(self) -> None:
        """Notes that the camera is down, so that the outage is not taken for its frame interval."""
        self._cadence.lose_sight()
        self._interrupt()

    def observe(
        self, frame: Frame, detected: Heads, view: View, possible: Heads | None = None
    ) -> FrameResult:
        """`possible` holds the detected heads and also those that are too doubtful to count."""
        self._cadence.add(frame.pts)
        if self.size != frame.size:
            self._lay_out(frame.size)
        heads = self.layout.without_ignored(detected) if self.layout else detected
        verdict = self.health.check(frame.pts, view, heads.points, self.layout)
        stamp = (frame.camera, frame.index, frame.pts, frame.captured_at, frame.read_at)
        result = FrameResult(
            *stamp, heads, detected, verdict.fault, verdict.offset, valid_s=self._cadence.valid_s
        )
        if verdict.is_blind or self._cadence.was_blind:
            self._interrupt()
        elif self._cadence.breaks_tracks:
            self._movement.interrupt()
        if self.layout and not verdict.is_blind:
            doubtful = self.layout.without_ignored(_doubtful(detected, possible or detected))
            followed = self._movement.update(frame, view.grey, self.layout, heads, doubtful)
            result = self._measure(result, self.layout, followed)
        if result.reading:
            self._apply_rules(frame.pts, result.reading, self._unix_time(frame))
        alerts = [
            event for key, event in self._alert_manager.open.items() if key in self.alert_keys
        ]
        return replace(result, alerts=alerts)

    def _take_over(self, before: "CameraAnalyzer") -> None:
        old, new = before.camera, self.camera
        self.health = before.health
        self.health.configure(new)
        kept = {evaluator.rule: evaluator for evaluator in before._evaluators}
        self._evaluators = [kept.get(evaluator.rule, evaluator) for evaluator in self._evaluators]
        # A trend holds only while the same people are counted on the same floor.
        same_zones = set()
        if (old.ground, old.ignore) == (new.ground, new.ignore):
            same_zones = {name for name, zone in new.zones.items() if old.zones.get(name) == zone}
            for zone in (None, *same_zones):
                self._stats[zone] = before._stats[zone]
                self._stats[zone].limits = new.limits(zone)
        self._movement.take_over(before._movement, same_zones)

    def _interrupt(self) -> None:
        """Forgets what depends on an unbroken series of frames."""
        for evaluator in self._evaluators:
            evaluator.interrupt()
        self._movement.interrupt()

    def _lay_out(self, size: tuple[int, int]) -> None:
        self.size, self.layout, self.problem = size, None, None
        self._interrupt()
        try:
            self.layout = Layout(self.camera, size, self._orientation)
        except Problem as problem:
            self.problem = problem

    def _measure(self, result: FrameResult, layout: Layout, followed: Followed) -> FrameResult:
        time, heads, ground = result.pts, result.heads, layout.ground
        places = layout.places(heads.points)
        zones, local_density = {}, np.zeros(heads.count)
        for name, region in layout.regions.items():
            inside = np.flatnonzero(region.holds(places))
            people, crowd = places[inside], None
            if ground and region.local:
                crowd = estimate_hidden(ground, people, region.local.around(people))
            zone = self._measure_zone(time, name, layout, people, crowd, followed.present.get(name))
            if crowd:
                local_density[inside] = np.maximum(local_density[inside], crowd.density)
                if name in self._flow_zones:
                    flow = measure_flow(people, followed.velocity[inside], crowd.density)
                    zone = ZoneReadingWithFlow(**vars(zone), **vars(flow))
            zones[name] = zone
        lines = followed.lines
        reading = PictureReading(
            **vars(self._stats[None].update(time, heads.count, tracked=followed.present.get(None))),
            degraded=result.fault is not None or self.health.reported is not None,
            zones=zones,
            lines={n: replace(line, uncertain=True) for n, line in lines.items()}
            if self.too_slow
            else lines,
        )
        return replace(
            result,
            reading=reading,
            floor=places + ground.origin if ground else None,
            local_density=local_density if ground else None,
        )

    def _measure_zone(
        self,
        time: float,
        name: str,
        layout: Layout,
        people: np.ndarray,
        crowd: Occlusion | None,
        tracked: int | None,
    ) -> ZoneReading:
        """`people` are those who are seen in the zone. `crowd` needs a ground plane."""
        area_m2, scale = layout.regions[name].area_m2, self.camera.zones[name].scale
        hidden = crowd.hidden if crowd else 0
        density = (len(people) + hidden) / area_m2 if area_m2 else None
        peak = peak_at = None
        if layout.ground and crowd and density is not None:
            peak = max(float(crowd.density.max(initial=0)), density)
            if len(people):
                spot = people[crowd.density.argmax()]
                pixel = apply(layout.ground.floor_to_pixel, spot[None])[0]
                peak_at = PeakPosition(
                    image=(pixel / layout.size).tolist(),
                    metres=(spot + layout.ground.origin).tolist(),
                )
        count = self._stats[name].update(time, len(people), area_m2, peak, hidden, tracked)
        waits = self._movement.waits.get(name)
        return ZoneReading(
            **vars(count),
            **(waits.measure(time, count.smoothed_count) if waits else Waits())._asdict(),
            density=density,
            area_m2=area_m2,
            level=None if density is None else fruin_level(density, scale),
            peak_density=peak,
            peak_at=peak_at,
            hidden=hidden if crowd else None,
            obscured_m2=crowd.obscured_m2 if crowd else None,
        )

    def _unix_time(self, frame: Frame) -> float:
        """A recording's rules go by when it was recorded."""
        start = None if self.camera.source.live else self.camera.starts_at
        return start.timestamp() + frame.pts if start else frame.captured_at

    def _apply_rules(self, time: float, reading: PictureReading, at: float) -> None:
        for evaluator in self._evaluators:
            rule = evaluator.rule
            area = reading.zones[rule.zone] if rule.zone else reading
            value = metric_value(rule, reading.lines[rule.line] if rule.line else area)
            may_clear = not reading.degraded and not is_obscured(rule, area)
            if rule.metric in TRACKED_METRICS and self.too_slow:
                may_clear = False
            evaluator.observe(time, value, may_clear=may_clear, at=at)
