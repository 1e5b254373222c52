"""One camera's section."""

import math
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    Field,
    PlainValidator,
    PrivateAttr,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ehnet.errors import describe
from pipeline.config.base import LocalPath, Name, Positive, Problem, Section, resolve, suggest
from pipeline.config.local_time import TypedTime
from pipeline.config.orientation import Aspect, Rotation
from pipeline.config.rules import (
    DWELL_METRICS,
    FLOOR_METRICS,
    FLOW_METRICS,
    OBSCURED_M2,
    Rule,
    check_rules,
    limits,
)
from pipeline.config.shapes import Ground, Line, Polygon, Zone
from pipeline.config.source import ENCRYPTED, Address, Source, parse_source, read_certificates

SAFETY_LEVELS = {"warning": 4, "critical": 5}
MAX_SHAPES = 100
MIN_TRACKING_FPS = 3
"""With fewer frames a second, people move too far between them to be told apart."""


def _overlay(value: object, info: ValidationInfo) -> Path | Source:
    """Returns the file to write, or the RTSP server to publish to."""
    if "://" in str(value):
        address = Address.parse(str(value), ("rtsp",))
        return Source(address.scheme, address.shown, address.url())
    path = resolve(Path(str(value)), info)
    if path.suffix.lower() != ".mp4" or path.is_dir():
        raise ValueError("must be the path of an .mp4 file, or an rtsp:// address")
    return path


class Camera(Section):
    """The settings of one camera: its source, shapes, privacy and alert rules."""

    source_text: str = Field(alias="source", min_length=1, repr=False)
    username: str | None = Field(None, repr=False)
    password: str | None = Field(None, repr=False)
    certificate: LocalPath | None = None
    transport: Literal["tcp", "udp"] = "tcp"
    fps: float | Literal["all"] = 5.0
    rotate: Rotation = "auto"
    aspect: Aspect = "auto"
    reuse: bool = True
    starts_at: TypedTime | None = None
    recorded_fps: Positive | None = None
    realtime: bool = False
    overlay: Annotated[Path | Source, PlainValidator(_overlay)] | None = None
    caption: Name | None = None
    capacity: Positive | None = None
    ground: Ground | None = None
    zones: Annotated[dict[Name, Zone], Field(max_length=MAX_SHAPES)] = {}
    lines: Annotated[dict[Name, Line], Field(max_length=MAX_SHAPES)] = {}
    ignore: Annotated[list[Polygon], Field(max_length=MAX_SHAPES)] = []
    hide: Annotated[list[Polygon], Field(max_length=MAX_SHAPES)] = []
    blur_heads: bool = False
    alerts: Annotated[list[Rule], Field(max_length=500)] = []
    ignore_faults: list[Literal["frozen", "moved"]] = []
    _source: Source = PrivateAttr()

    @property
    def source(self) -> Source:
        return self._source

    @property
    def rate(self) -> float | None:
        """Analysed frames a second, or None for all."""
        return None if self.fps == "all" else self.fps

    @property
    def rules(self) -> list[Rule]:
        """The `alerts`, those that `safety` stands for, and a guard for each density rule."""
        defaults = [
            Rule.model_validate(
                {"zone": name, "metric": "peak_density", "above": level, "severity": severity}
            )
            for name, zone in self.zones.items()
            if zone.safety
            for severity, level in SAFETY_LEVELS.items()
        ]
        rules = [*defaults, *self.alerts]
        if self.ground:
            # A density rule cannot be trusted to rise once the crowd hides most of its people.
            guarded = [rule.zone for rule in rules if rule.metric in ("density", "peak_density")]
            own = {rule.zone for rule in rules if rule.metric == "obscured_m2"}
            rules += [
                Rule.model_validate({"zone": zone, "metric": "obscured_m2", "above": OBSCURED_M2})
                for zone in guarded
                if zone not in own
            ]
        return list({rule.identity: rule for rule in rules}.values())

    def set_timezone(self, timezone: tzinfo) -> None:
        """The times in the names of a folder's segments are the site's."""
        self._source = self._source.in_timezone(timezone)

    def limits(self, zone: str | None) -> dict[str, float]:
        return limits(self.rules, zone, self.zones[zone].capacity if zone else self.capacity)

    def has_flow(self, zone: str) -> bool:
        asked = any(rule.zone == zone and rule.metric in FLOW_METRICS for rule in self.alerts)
        return asked or self.zones[zone].flow

    def has_dwell(self, zone: str) -> bool:
        asked = any(rule.zone == zone and rule.metric in DWELL_METRICS for rule in self.alerts)
        return asked or self.zones[zone].dwell

    @property
    def follows_people(self) -> bool:
        """Whether it has lines, flow or dwell, which need each person followed."""
        return bool(self.lines) or any(self.has_flow(z) or self.has_dwell(z) for z in self.zones)

    @property
    def is_trackable(self) -> bool:
        return self.rate is None or self.rate >= MIN_TRACKING_FPS

    def has_area(self, zone: str | None) -> bool:
        return zone is not None and bool(self.ground or self.zones[zone].area_m2)

    @field_validator("fps", mode="before")
    @classmethod
    def _rate_or_all(cls, value: Any) -> float | str:
        if str(value).lower() == "all":
            return "all"
        try:
            if 0 < float(value) < math.inf:
                return float(value)
        except (TypeError, ValueError):
            pass
        raise ValueError("must be a number above 0, or all")

    @model_validator(mode="after")
    def _parts_agree(self, info: ValidationInfo) -> Self:
        folder = Path((info.context or {}).get("folder", "."))
        try:
            self._source = parse_source(self.source_text, folder, self.username, self.password)
        except (ValueError, OSError) as error:
            raise Problem(describe(error), "source") from None
        if self.starts_at and self._source.live:
            raise Problem("only a recording has a start", "starts_at")
        if self.recorded_fps and self._source.live:
            raise Problem("only a recording needs this", "recorded_fps")
        if self.certificate:
            self._trust(self.certificate)
        self._check_zones()
        for index, rule in enumerate(self.alerts):
            self._check_rule(rule, index)
        if self.follows_people and not self.is_trackable:
            message = (
                f"lines, flow and dwell need at least {MIN_TRACKING_FPS} frames a second to follow "
                "people; raise fps (5 is best), or remove them from this camera"
            )
            raise Problem(message, "fps")
        watched = {rule.zone for rule in self.alerts if rule.metric == "time_to_limit"}
        check_rules(self.alerts, {zone for zone in watched if self.limits(zone)})
        return self

    def _trust(self, certificate: Path) -> None:
        if self._source.kind not in ENCRYPTED:
            raise Problem("only an rtsps, https or rtmps source has a certificate", "certificate")
        try:
            self._source = replace(self._source, certificates=read_certificates(certificate))
        except (ValueError, OSError) as error:
            raise Problem(describe(error), "certificate") from None

    def _check_zones(self) -> None:
        floor = self.ground.floor_map() if self.ground else None
        for name, zone in self.zones.items():
            if floor and not floor.covers(np.array(zone.polygon)):
                message = "the zone reaches the horizon, where it has no area; draw it nearer"
                raise Problem(message, "zones", name, "polygon")
            for key in ("safety", "flow"):
                if getattr(zone, key) and not floor:
                    raise Problem("needs the camera's ground section", "zones", name, key)

    def _check_rule(self, rule: Rule, index: int) -> None:
        for key, known in (("zone", list(self.zones)), ("line", list(self.lines))):
            name = getattr(rule, key)
            if name is not None and name not in known:
                raise Problem(
                    f"unknown {key} '{name}'; {suggest(name, known)}", "alerts", index, key
                )
        needs = None
        if rule.metric == "density" and not self.has_area(rule.zone):
            needs = "a zone with an area: give it area_m2, or the camera a ground section"
        if rule.metric in FLOOR_METRICS and not (rule.zone and self.ground):
            needs = "a zone, and the camera's ground section"
        if rule.metric in DWELL_METRICS and not rule.zone:
            needs = "a zone"
        if needs:
            raise Problem(f"a {rule.metric} alert needs {needs}", "alerts", index, "metric")
