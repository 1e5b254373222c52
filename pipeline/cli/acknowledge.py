"""The `crowdwatch acknowledge` command."""

import logging
from typing import Annotated

import typer

from ehnet.errors import InputError
from pipeline.cli.options import Note, Prefix, Redis
from pipeline.config import DEFAULT_PREFIX, DEFAULT_REDIS

log = logging.getLogger(__name__)


def acknowledge(
    alert: Annotated[str, typer.Argument(help="An open alert's id, or the start of it.")],
    note: Note = "",
    redis: Redis = DEFAULT_REDIS,
    prefix: Prefix = DEFAULT_PREFIX,
) -> int:
    """Acknowledge an alert. For a moved camera, this accepts its new view."""
    from pipeline.cli.subscriber import Subscriber
    from pipeline.sinks.redis_alerts import acknowledgement_key

    subscriber = Subscriber(redis, prefix)
    matches = [key for key in subscriber.alerts if key.startswith(alert)]
    if len(matches) != 1:
        raise InputError(
            f"{len(matches) or 'no'} open alerts have an id that starts with '{alert}'"
        )
    key = acknowledgement_key(prefix, matches[0])
    if not subscriber.request(key, note, lambda: matches[0] in subscriber.alerts):
        log.error("no running crowdwatch took the acknowledgement")
        return 1
    print(f"acknowledged {matches[0]}")
    return 0
