"""Connects to each kind of live source.

Each kind's module is imported only when needed, since every camera has a process of its own.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from pipeline.capture.feed import Feed
from pipeline.capture.opening import open_data, open_video
from pipeline.capture.protocol import CaptureConfig
from pipeline.config.source import Address


@contextmanager
def open_feed(config: CaptureConfig) -> Iterator[Feed]:
    if config.kind == "onvif":
        from pipeline.capture.onvif import find_stream

        stream = find_stream(config.location)
        config = replace(config, kind=stream.scheme, location=stream.url())
    with ExitStack() as stack:
        if config.kind in ("http", "https"):
            from pipeline.capture.http_sources import open_http

            yield stack.enter_context(open_http(config))
        elif config.kind == "srt":
            from pipeline.capture.srt import receive

            data = stack.enter_context(closing(receive(Address.parse(config.location, ("srt",)))))
            yield Feed.of(stack.enter_context(open_data(data, config, "mpegts")))
        else:
            yield Feed.of(stack.enter_context(open_video(config)))
