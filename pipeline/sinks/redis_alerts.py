"""The alert stream in Redis, and the acknowledgements that come back through it."""

from collections import deque
from collections.abc import Iterable

import redis

from pipeline.messages.alert import MAX_NOTE, VIEW_FAULTS, AlertEvent

MARK_LIFE_S = 30 * 86400
STREAM_LENGTH = 100_000
REMEMBERED_CLOSED = 100


def acknowledgement_key(prefix: str, alert_id: str) -> str:
    return f"{prefix}:acknowledge:{alert_id}"


def acceptance_key(prefix: str, camera: str) -> str:
    return f"{prefix}:accept-view:{camera}"


class AlertStream:
    """Adds each alert event to the stream once, and again if Redis has lost it.

    A mark is set along with each event, and shows whether Redis has that event.
    """

    def __init__(self, client: redis.Redis, prefix: str, sent: Iterable[AlertEvent]) -> None:
        """`sent` are the events that an earlier run added, of the alerts that are still open."""
        self._client, self._prefix, self._name = client, prefix, f"{prefix}:alerts"
        self._open = list(sent)
        self._closed: deque[AlertEvent] = deque(maxlen=REMEMBERED_CLOSED)

    def add(self, event: AlertEvent) -> None:
        self._add_unless_marked(event)
        if event.is_open:
            self._open.append(event)
        else:
            self._open = [each for each in self._open if each.id != event.id]
            self._closed.append(event)

    def restore(self) -> None:
        """Makes the alerts that are open in Redis the ones that are open here.

        Redis may have been emptied, or have gone back to a snapshot from before an alert closed.
        """
        with self._client.pipeline(transaction=False) as batch:
            for event in self._open:
                batch.expire(self._mark(event.id, event.event), MARK_LIFE_S)
            marked = batch.execute()
        lost = [event for event, is_marked in zip(self._open, marked, strict=True) if not is_marked]
        raised = self._get([self._mark(event.id, "raised") for event in self._closed])
        closed = self._get([self._mark(event.id, event.event) for event in self._closed])
        states = zip(self._closed, raised, closed, strict=True)
        unclosed = [event for event, is_raised, is_closed in states if is_raised and not is_closed]
        for event in unclosed + lost:
            self._add_unless_marked(event)

    def acknowledgements(self) -> list[tuple[str, str]]:
        """Returns the id and the note of each that waits in Redis for an open alert.

        A key is deleted only once its alert is acknowledged, so that a crash cannot lose it.
        """
        last = {event.id: event.event for event in self._open}
        notes = self._get([acknowledgement_key(self._prefix, alert_id) for alert_id in last])
        pairs = zip(last, notes, strict=True)
        waiting = [(alert_id, note[:MAX_NOTE]) for alert_id, note in pairs if note is not None]
        for alert_id, _ in waiting:
            if last[alert_id] == "acknowledged":
                self._client.delete(acknowledgement_key(self._prefix, alert_id))
        return waiting

    def take_accepted_views(self) -> list[tuple[str, str]]:
        """Returns the camera and the note of each that waits in Redis, and deletes it there."""
        cameras = list({e.camera for e in self._open if e.camera and e.fault in VIEW_FAULTS})
        notes = self._get([acceptance_key(self._prefix, camera) for camera in cameras])
        pairs = zip(cameras, notes, strict=True)
        accepted = [(camera, note[:MAX_NOTE]) for camera, note in pairs if note is not None]
        for camera, _ in accepted:
            self._client.delete(acceptance_key(self._prefix, camera))
        return accepted

    def _add_unless_marked(self, event: AlertEvent) -> None:
        mark, text = self._mark(event.id, event.event), event.to_json()
        with self._client.pipeline() as transaction:
            transaction.watch(mark)
            # This fails if the name is not a stream. A transaction would set the mark anyway.
            transaction.xlen(self._name)
            if not transaction.exists(mark):
                transaction.multi()
                transaction.xadd(self._name, {"json": text}, maxlen=STREAM_LENGTH)
                transaction.publish(self._name, text)
                transaction.set(mark, 1, ex=MARK_LIFE_S)
                transaction.execute()

    def _mark(self, alert_id: str, kind: str) -> str:
        return f"{self._prefix}:sent:{alert_id}:{kind}"

    def _get(self, keys: list[str]) -> list[str | None]:
        values = self._client.mget(keys) if keys else []
        return [None if value is None else str(value) for value in values]
