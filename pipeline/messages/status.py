"""The status message."""

from typing import Literal

from pydantic.dataclasses import dataclass

from pipeline.messages.base import Message

State = Literal["connecting", "online", "degraded", "offline", "error", "ended"]


@dataclass(frozen=True, kw_only=True)
class StatusMessage(Message):
    """The state of one camera, and the reason if something is wrong."""

    camera: str
    state: State
    reason: str | None
    at: str
    since: str
    fps: float
    overloaded: bool
    machine: str | None = None
    faults: list[str]
