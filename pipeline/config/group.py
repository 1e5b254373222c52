"""A group adds up zones across cameras."""

from typing import Annotated

from pydantic import Field

from pipeline.config.base import Positive, Problem, Section, suggest
from pipeline.config.camera import Camera
from pipeline.config.rules import Rule, check_rules, limits

METRICS = ("count", "density", "rise_per_min", "time_to_limit")


class Group(Section):
    """Zones of several cameras that are added up, with alert rules on their total."""

    zones: Annotated[list[str], Field(min_length=1, max_length=2000)]
    """Each is `camera/zone`, or `camera` for its whole picture."""
    capacity: Positive | None = None
    alerts: list[Rule] = []

    @property
    def members(self) -> list[tuple[str, str | None]]:
        parts = (entry.partition("/") for entry in self.zones)
        return [(camera, zone or None) for camera, _, zone in parts]

    @property
    def limits(self) -> dict[str, float]:
        return limits(self.alerts, None, self.capacity)

    def check(self, cameras: dict[str, Camera]) -> None:
        members = self.members
        for index, (camera, zone) in enumerate(members):
            if camera not in cameras:
                message = f"unknown camera '{camera}'; {suggest(camera, list(cameras))}"
            elif zone and zone not in cameras[camera].zones:
                message = f"unknown zone '{zone}'; {suggest(zone, list(cameras[camera].zones))}"
            elif members.count((camera, zone)) > 1 or (zone and (camera, None) in members):
                message = "these people would be counted twice"
            elif cameras[camera].source.live != cameras[members[0][0]].source.live:
                message = "a group cannot mix files with live cameras, since they share no clock"
            else:
                continue
            raise Problem(message, "zones", index)
        has_area = all(cameras[camera].has_area(zone) for camera, zone in members)
        for index, rule in enumerate(self.alerts):
            if rule.metric not in METRICS or rule.zone:
                message = f"a group's alert has no zone, and one of: {', '.join(METRICS)}"
                raise Problem(message, "alerts", index, "metric")
            if rule.metric == "density" and not has_area:
                raise Problem("every zone of the group needs an area", "alerts", index, "metric")
        check_rules(self.alerts, {None} if self.limits else set())
