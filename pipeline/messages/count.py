"""The count message, and the readings of zones and lines inside it."""

from typing import Annotated

from pydantic import Field
from pydantic.dataclasses import dataclass

from pipeline.messages.base import JsonObject, Measurement, Message, Number, RecordedAt


@dataclass(frozen=True, kw_only=True)
class CountReading(JsonObject):
    """The number of people in a picture or a zone, and its trend."""

    count: int
    smoothed_count: Number
    rise_per_min: Measurement
    time_to_limit: Measurement


@dataclass(frozen=True, kw_only=True)
class PeakPosition(JsonObject):
    """Where a zone is fullest, in fractions of the picture and in metres on the floor."""

    image: list[Measurement]
    metres: list[Measurement]


@dataclass(frozen=True, kw_only=True)
class ZoneReading(CountReading):
    """What is measured in one zone."""

    density: Measurement
    area_m2: Measurement
    level: str | None
    peak_density: Measurement
    peak_at: PeakPosition | None
    hidden: Measurement = None
    obscured_m2: Measurement = None
    dwell_s: Measurement = None
    wait_s: Measurement = None


@dataclass(frozen=True, kw_only=True)
class FlowReading(JsonObject):
    """How the people in a zone move."""

    speed: Measurement = None
    direction_deg: Measurement = None
    counterflow: Measurement = None
    pressure: Measurement = None


@dataclass(frozen=True, kw_only=True)
class ZoneReadingWithFlow(FlowReading, ZoneReading):
    """What is measured in a zone that has `flow: true`, or an alert rule on its flow."""


@dataclass(frozen=True, kw_only=True)
class LineReading(JsonObject):
    """The crossings of one line. JSON's `in` is `in_` in Python, where `in` is a keyword."""

    in_: Annotated[int, Field(alias="in")]
    out: int
    in_per_min: Measurement
    out_per_min: Measurement
    uncertain: bool = False
    """Whether frames come too seldom for every crossing to be seen."""
    in_today: int | None = None
    out_today: int | None = None
    """The totals since the site's midnight, which the coordinator adds from the history."""


@dataclass(frozen=True, kw_only=True)
class PictureReading(CountReading):
    """Everything that is measured in one frame."""

    degraded: bool
    zones: dict[str, ZoneReading | ZoneReadingWithFlow]
    lines: dict[str, LineReading]


@dataclass(frozen=True, kw_only=True)
class FrameHeader(Message):
    """Says which frame a count message is about."""

    camera: str
    frame: int
    pts: Number
    captured_at: str
    latency_ms: float
    recorded_at: RecordedAt = None


@dataclass(frozen=True, kw_only=True)
class CountMessage(PictureReading, FrameHeader):
    """The count of one analysed frame."""

    valid_s: float = Field(default=0, exclude=True, repr=False)
    """How long the count stands if no other follows. This is for sinks, and is not in the JSON."""
