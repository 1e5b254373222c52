"""The interface of everything that receives a site's messages."""

from pipeline.messages.alert import AlertEvent
from pipeline.messages.count import CountMessage
from pipeline.messages.group import GroupMessage
from pipeline.messages.status import StatusMessage


class Sink:
    """Receives a site's messages. A subclass overrides the methods that it needs."""

    def on_count(self, message: CountMessage) -> None:
        """Is called for each analysed frame in which the camera could see."""

    def on_count_lost(self, camera: str) -> None:
        """Is called when a camera's last count no longer stands and no other has replaced it."""

    def on_status(self, message: StatusMessage) -> None:
        """Is called when a camera's state changes, and every two seconds."""

    def on_group(self, message: GroupMessage) -> None:
        """Is called five times a second for each group."""

    def on_alert(self, event: AlertEvent) -> None:
        """Is called when an alert is raised, acknowledged, cleared or ended."""

    def close(self) -> None:
        """Is called once, after the last message."""
