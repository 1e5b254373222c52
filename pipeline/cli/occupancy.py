"""The `crowdwatch occupancy` command."""

import logging
from typing import Annotated

import typer

from ehnet.errors import InputError
from pipeline.cli.options import Prefix, Redis
from pipeline.config import DEFAULT_PREFIX, DEFAULT_REDIS

log = logging.getLogger(__name__)


def occupancy(
    group: Annotated[str, typer.Argument(help="A group that has doors.")],
    count: Annotated[
        int | None, typer.Argument(min=0, help="The people who are really inside.")
    ] = None,
    redis: Redis = DEFAULT_REDIS,
    prefix: Prefix = DEFAULT_PREFIX,
) -> int:
    """Show how many people are inside a group of doors, or correct that."""
    from pipeline.cli.subscriber import Subscriber
    from pipeline.cli.table import Row
    from pipeline.cli.terminal import printable
    from pipeline.config.base import suggest
    from pipeline.messages.group import MAX_INSIDE
    from pipeline.sinks.redis_corrections import correction_key

    if count and count > MAX_INSIDE:
        raise InputError(f"the count can be at most {MAX_INSIDE:,}")
    subscriber = Subscriber(redis, prefix)
    if not (total := subscriber.halls.get(group)):
        hint = suggest(group, sorted(subscriber.halls))
        raise InputError(f"no running group of doors is named '{group}'; {hint}")
    if count is None:
        print(printable(Row.of_doors(total).line()))
    elif subscriber.request(correction_key(prefix, group), str(count)):
        print(f"corrected {group} from {total.count} to {count}")
    else:
        log.error("no running crowdwatch took the correction")
        return 1
    return 0
