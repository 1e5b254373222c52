"""The group message."""

from pydantic.dataclasses import dataclass

from pipeline.messages.base import Measurement, Message, Number


@dataclass(frozen=True, kw_only=True)
class GroupMessage(Message):
    """The total of a group of zones. While a camera is `missing`, only `at_least` is known."""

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
