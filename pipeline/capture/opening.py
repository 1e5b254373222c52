"""Opening a source with FFmpeg, and putting its errors into a user's words."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import av
import av.device  # Registers v4l2.
from av.video.stream import VideoStream

from ehnet.errors import describe
from pipeline.capture.protocol import MAX_MEGAPIXELS, CaptureConfig

TIMEOUT_S = 2.5
REFUSED_LOGIN = (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError)


class SourceError(Exception):
    """A source cannot be used. The message holds no password, so it is safe to show."""


@contextmanager
def open_video(config: CaptureConfig) -> Iterator[VideoStream]:
    if config.kind == "file":
        # A playlist posing as a file must not make us open a connection.
        options = {"protocol_whitelist": "file"}
    elif config.kind.startswith("rtsp"):
        options = {"rtsp_transport": config.transport, "allowed_media_types": "video"}
        options |= {"probesize": "32", "analyzeduration": "0"}
    else:
        options = {"analyzeduration": "300000"}
    if config.kind not in ("file", "usb"):
        options["timeout"] = str(int(TIMEOUT_S * 1e6))
    with av.open(
        config.location,
        format="v4l2" if config.kind == "usb" else None,
        options=options | {"max_pixels": str(MAX_MEGAPIXELS * 10**6)},
        timeout=None if config.kind == "file" else (2 * TIMEOUT_S, TIMEOUT_S),
    ) as container:
        stream = container.streams.best("video")
        # FFmpeg would show a text file as a picture of its text.
        if not isinstance(stream, VideoStream) or container.format.name == "tty":
            raise SourceError("it holds no video")
        if stream.codec_context is None:
            raise SourceError("its video codec is not supported")
        check_size(stream.codec_context.width, stream.codec_context.height)
        if config.kind.startswith("http") and container.duration:
            raise SourceError("this is a recording and not a live stream; download it first")
        # Each extra thread delays a live camera by one frame, so only large pictures get any.
        is_large = stream.codec_context.width * stream.codec_context.height > 3e6
        stream.codec_context.thread_count = (
            config.threads if config.kind == "file" or is_large else 1
        )
        stream.codec_context.thread_type = "AUTO"
        yield stream


def demux(stream: VideoStream) -> Iterator[av.Packet | None]:
    """Yields the stream's packets, and None for each packet of another track.

    The caller thus regains control even while only sound arrives.
    """
    assert isinstance(stream.container, av.container.InputContainer)
    for packet in stream.container.demux():
        yield packet if packet.size and packet.stream_index == stream.index else None


def check_size(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise SourceError(f"{width}x{height} is past the limit of {MAX_MEGAPIXELS} megapixels")


def explain(error: BaseException, *, live: bool) -> str:
    """Returns the cause in a user's words. The error's own text would reveal the password."""
    if isinstance(error, REFUSED_LOGIN):
        return "the user name or password was refused"
    if isinstance(error, av.error.HTTPNotFoundError | av.error.HTTPBadRequestError):
        return "the camera has no stream at this path"
    if isinstance(error, av.error.ExitError | TimeoutError):
        return "the camera does not answer"
    if isinstance(error, av.error.InvalidDataError | EOFError):
        if live:
            return "the camera broke off, or did not answer with video"
        return "it is not a video, or is too damaged to read"
    if live and getattr(error, "errno", None) == errno.EIO:
        return "the host name is unknown, or the connection failed"
    cause = describe(error)
    return cause[:1].lower() + cause[1:]
