"""A group adds up zones, or the crossings of doors, across cameras."""

from datetime import time
from typing import Annotated, Self

from pydantic import Field, model_validator

from pipeline.config.base import Positive, Problem, Section, suggest
from pipeline.config.camera import Camera
from pipeline.config.local_time import TimeOfDay
from pipeline.config.rules import Rule, check_rules, limits

METRICS = ("count", "density", "rise_per_min", "time_to_limit")


class Group(Section):
    """Zones or doors of several cameras that are added up, with alert rules on their total."""

    zones: Annotated[list[str], Field(max_length=2000)] = []
    """Each is `camera/zone`, or `camera` for its whole picture."""
    doors: Annotated[list[str], Field(max_length=2000)] = []
    """Each is `camera/line`, and its `in` leads inside."""
    reset_at: TimeOfDay = time(4)
    capacity: Positive | None = None
    alerts: list[Rule] = []

    @property
    def members(self) -> list[tuple[str, str | None]]:
        """Each camera with its zone or its line."""
        parts = (entry.partition("/") for entry in self.zones or self.doors)
        return [(camera, zone or None) for camera, _, zone in parts]

    @property
    def limits(self) -> dict[str, float]:
        return limits(self.alerts, None, self.capacity)

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.zones) == bool(self.doors):
            raise ValueError("give either zones or doors")
        if self.zones and "reset_at" in self.model_fields_set:
            raise Problem("only a group of doors is reset", "reset_at")
        return self

    def check(self, cameras: dict[str, Camera]) -> None:
        members = self.members
        for index, (camera, zone) in enumerate(members):
            if camera not in cameras:
                message = f"unknown camera '{camera}'; {suggest(camera, list(cameras))}"
            elif self.doors and not zone:
                message = f"a door is camera/line; {suggest('', list(cameras[camera].lines))}"
            elif self.doors and zone and zone not in cameras[camera].lines:
                message = f"unknown line '{zone}'; {suggest(zone, list(cameras[camera].lines))}"
            elif self.zones and zone and zone not in cameras[camera].zones:
                message = f"unknown zone '{zone}'; {suggest(zone, list(cameras[camera].zones))}"
            elif members.count((camera, zone)) > 1 or (zone and (camera, None) in members):
                message = "these people would be counted twice"
            elif cameras[camera].source.live != cameras[members[0][0]].source.live:
                message = "a group cannot mix files with live cameras, since they share no clock"
            else:
                continue
            raise Problem(message, "doors" if self.doors else "zones", index)
        has_area = not self.doors and all(
            cameras[camera].has_area(zone) for camera, zone in members
        )
        for index, rule in enumerate(self.alerts):
            if rule.metric not in METRICS or rule.zone:
                message = f"a group's alert has no zone, and one of: {', '.join(METRICS)}"
                raise Problem(message, "alerts", index, "metric")
            if rule.metric == "density" and not has_area:
                message = (
                    "doors have no area" if self.doors else "every zone of the group needs an area"
                )
                raise Problem(message, "alerts", index, "metric")
        check_rules(self.alerts, {None} if self.limits else set())
