"""Opening a source with FFmpeg, and putting its errors into a user's words."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import av
import av.device  # Registers v4l2.
from av.video.stream import VideoStream

from ehnet.errors import describe
from pipeline.capture.protocol import MAX_MEGAPIXELS, Job

TIMEOUT_S = 2.5
REFUSED_LOGIN = (av.error.HTTPUnauthorizedError, av.error.HTTPForbiddenError)


class SourceError(Exception):
    """The message is safe to show."""


@contextmanager
def open_video(job: Job) -> Iterator[VideoStream]:
    if job.kind == "file":
        # A playlist posing as a file must not make us open a connection.
        options = {"protocol_whitelist": "file"}
    elif job.kind.startswith("rtsp"):
        options = {"rtsp_transport": job.transport, "allowed_media_types": "video"}
        options |= {"probesize": "32", "analyzeduration": "0"}
    else:
        options = {"analyzeduration": "300000"}
    if job.kind not in ("file", "usb"):
        options["timeout"] = str(int(TIMEOUT_S * 1e6))
    with av.open(
        job.location,
        format="v4l2" if job.kind == "usb" else None,
        options=options | {"max_pixels": str(MAX_MEGAPIXELS * 10**6)},
        timeout=None if job.kind == "file" else (2 * TIMEOUT_S, TIMEOUT_S),
    ) as container:
        stream = container.streams.best("video")
        # FFmpeg would show a text file as a picture of its text.
        if not isinstance(stream, VideoStream) or container.format.name == "tty":
            raise SourceError("it holds no video")
        if stream.codec_context is None:
            raise SourceError("its video codec is not supported")
        check_size(stream.codec_context.width, stream.codec_context.height)
        if job.kind.startswith("http") and container.duration:
            raise SourceError("this is a recording and not a live stream; download it first")
        # Each further thread holds back a frame, which only very large live pictures are worth.
        is_large = stream.codec_context.width * stream.codec_context.height > 3e6
        stream.codec_context.thread_count = job.threads if job.kind == "file" or is_large else 1
        stream.codec_context.thread_type = "AUTO"
        yield stream


def demux(stream: VideoStream) -> Iterator[av.Packet | None]:
    """None stands for a packet of another track, so that the caller can stop while those flow."""
    assert isinstance(stream.container, av.container.InputContainer)
    for packet in stream.container.demux():
        yield packet if packet.size and packet.stream_index == stream.index else None


def check_size(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise SourceError(f"{width}x{height} is past the limit of {MAX_MEGAPIXELS} megapixels")


def explain(error: BaseException, *, live: bool) -> str:
    """Never the error's full text, which holds the address with its password."""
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
