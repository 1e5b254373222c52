"""Tells what an HTTP address gives, from its reply: a playlist, a still picture or a stream."""

import itertools
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from http.client import HTTPResponse

from av.container import InputContainer

from pipeline.capture import hls, stills
from pipeline.capture.errors import RECORDING, SourceError
from pipeline.capture.feed import Feed
from pipeline.capture.http_client import HttpClient, chunks, collect
from pipeline.capture.opening import open_data
from pipeline.capture.protocol import CaptureConfig
from pipeline.config.source import Address

PICTURE_STARTS = (b"\xff\xd8\xff", b"\x89PNG")
ENDLESS_BYTES = 2**31 - 1
"""Some cameras declare this length, or more, for a stream that has no end."""


@contextmanager
def open_http(config: CaptureConfig) -> Iterator[Feed]:
    address = Address.parse(config.location, (config.kind,))
    with closing(HttpClient(address, config.certificates)) as client:
        response = client.get(client.url)
        is_finite, kind = _is_finite(response), response.headers.get_content_maintype()
        rest = chunks(response)
        start = next(rest, b"")
        body = itertools.chain([start], rest)
        if b"#EXTM3U" in start[:16] or "mpegurl" in response.headers.get_content_subtype():
            playlist = hls.Playlist(client, response.url, collect(body))
            with open_data(playlist.data(), config) as stream:
                feed = Feed.of(stream)
                yield replace(feed, arrivals=hls.paced(feed.arrivals, playlist))
        elif kind == "image" or (is_finite and start.startswith(PICTURE_STARTS)):
            with open_data(
                iter([collect(body)]), config, framerate=str(stills.TICKS_PER_S)
            ) as stream:
                # Otherwise a picture that is cut short would be counted with a blank lower part.
                stream.codec_context.options["err_detect"] = "explode"
                yield Feed(stream, stills.poll(client, config.rate), True)
        else:
            with open_data(body, config, "mpjpeg" if kind == "multipart" else None) as stream:
                assert isinstance(stream.container, InputContainer)
                if kind != "multipart" and (is_finite or stream.container.duration):
                    raise SourceError(RECORDING)
                yield Feed.of(stream)


def _is_finite(response: HTTPResponse) -> bool:
    length = response.length or 0
    return length > 0 and (length < ENDLESS_BYTES or response.headers["Accept-Ranges"] == "bytes")
