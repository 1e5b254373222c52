"""The group message."""

from pydantic.dataclasses import dataclass

from pipeline.messages.base import Measurement, Message, Number, RecordedAt

MAX_INSIDE = 1_000_000
"""The most that an operator can correct a group of doors to."""


@dataclass(frozen=True, kw_only=True)
class GroupMessage(Message):
    """The total of a group of zones, or the people inside a group of doors.

    While a camera is `missing`, a group of zones knows only `at_least`.
    """

    group: str
    at: str
    pts: Number
    count: int | None = None
    smoothed_count: Measurement = None
    density: Measurement = None
    rise_per_min: Measurement = None
    time_to_limit: Measurement = None
    partial: bool
    missing: list[str]
    at_least: int
    capacity: Measurement = None
    in_today: int | None = None
    out_today: int | None = None
    """For doors, the totals since the last daily reset."""
    uncertain: bool = False
    uncertain_since: str | None = None
    """For doors, whether and since when people may have passed one unseen."""
    recorded_at: RecordedAt = None
