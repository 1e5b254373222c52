"""`crowdwatch accept-view`."""

import logging
from typing import Annotated

import typer

from ehnet.errors import InputError
from pipeline.cli.options import Note, Prefix, Redis
from pipeline.config import DEFAULT_PREFIX, DEFAULT_REDIS

log = logging.getLogger(__name__)


def accept_view(
    camera: Annotated[str, typer.Argument(help="A camera with an open alert about its view.")],
    note: Note = "",
    redis: Redis = DEFAULT_REDIS,
    prefix: Prefix = DEFAULT_PREFIX,
) -> int:
    """Take what a camera now shows as its proper view. Its crowd alerts can then clear."""
    from pipeline.cli.subscriber import Subscriber
    from pipeline.messages.alert import VIEW_FAULTS
    from pipeline.sinks.redis_alerts import acceptance_key

    subscriber, key = Subscriber(redis, prefix), acceptance_key(prefix, camera)
    if not any(e.camera == camera and e.fault in VIEW_FAULTS for e in subscriber.alerts.values()):
        raise InputError(f"no alert about the view of '{camera}' is open")
    if not subscriber.request(key, note):
        log.error("no running crowdwatch took the new view")
        return 1
    print(f"accepted the view of {camera}")
    return 0
