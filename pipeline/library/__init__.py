"""Everything that `import pipeline` offers. docs/library.md describes it."""

from ehnet.errors import InferenceError, InputError
from pipeline.library.runner import CameraError, Runner, run
from pipeline.library.video import CountedFrame, count_video
from pipeline.messages.alert import AlertEvent
from pipeline.messages.count import CountMessage, LineReading, ZoneReading, ZoneReadingWithFlow
from pipeline.messages.group import GroupMessage
from pipeline.messages.status import StatusMessage
from pipeline.sinks.base import Sink

__all__ = [
    "AlertEvent",
    "CameraError",
    "CountMessage",
    "CountedFrame",
    "GroupMessage",
    "InferenceError",
    "InputError",
    "LineReading",
    "Runner",
    "Sink",
    "StatusMessage",
    "ZoneReading",
    "ZoneReadingWithFlow",
    "count_video",
    "run",
]
