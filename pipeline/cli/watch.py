"""The `crowdwatch watch` command."""

import contextlib
import sys
import time
from functools import partial

from pipeline.cli.options import Duration, Prefix, Redis
from pipeline.config import DEFAULT_PREFIX, DEFAULT_REDIS


def watch(
    redis: Redis = DEFAULT_REDIS, prefix: Prefix = DEFAULT_PREFIX, duration: Duration = None
) -> int:
    """Show a live table of counts and alerts from Redis."""
    from pipeline.cli.subscriber import Subscriber
    from pipeline.cli.table import alert_line, display

    say = partial(print, flush=True)
    subscriber = Subscriber(redis, prefix)
    end = time.monotonic() + (float("inf") if duration is None else duration)
    with (
        contextlib.suppress(KeyboardInterrupt),
        display(subscriber.table, sys.stdout, say, 1) as tick,
    ):
        for event in subscriber.table()[1]:
            say(alert_line(event))
        while time.monotonic() < end:
            for event in subscriber.refresh():
                say(alert_line(event))
            tick()
            time.sleep(0.2)
    return 0
