"""Opening a source with FFmpeg."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from pipeline.capture import tls
from pipeline.capture.errors import SourceError
from pipeline.capture.protocol import MAX_MEGAPIXELS, OPEN_TIMEOUT_S, TIMEOUT_S, CaptureConfig
from pipeline.config.source import ENCRYPTED, Address

SIZE_LIMIT = {"max_pixels": str(MAX_MEGAPIXELS * 10**6)}
# Measuring the frame rate would hold back several of a slow camera's pictures.
QUICK_START = {"analyzeduration": "300000", "fpsprobesize": "0"}


@contextmanager
def open_video(config: CaptureConfig) -> Iterator[VideoStream]:
    """Yields the main video stream of a source that FFmpeg reads itself, ready to be decoded."""
    with _open_container(config) as container:
        yield _main_stream(container, config)


@contextmanager
def open_data(
    data: Iterator[bytes], config: CaptureConfig, format: str | None = None, **options: str
) -> Iterator[VideoStream]:
    """Yields the main video stream in these bytes. Nothing in them can make FFmpeg open more."""
    options |= SIZE_LIMIT | QUICK_START | {"protocol_whitelist": "none"}
    with av.open(_Reader(data), "r", format, options) as container:
        yield _main_stream(container, config)


class _Reader:
    """Offers chunks of bytes as a file, whose `read` returns as soon as it has any."""

    def __init__(self, data: Iterator[bytes]) -> None:
        self._data, self._left = filter(None, data), memoryview(b"")

    def read(self, size: int) -> bytes:
        left = self._left or memoryview(next(self._data, b""))
        self._left = left[size:]
        return bytes(left[:size])


def _main_stream(container: InputContainer, config: CaptureConfig) -> VideoStream:
    stream = container.streams.best("video")
    # FFmpeg would show a text file as a picture of its text.
    if not isinstance(stream, VideoStream) or container.format.name == "tty":
        raise SourceError("it holds no video")
    decoder = stream.codec_context
    if decoder is None:
        raise SourceError("its video codec is not supported")
    check_size(decoder.width, decoder.height)
    # Each extra thread delays a live camera by one frame, so only large pictures get any.
    is_large = decoder.width * decoder.height > 3e6
    decoder.thread_count = config.threads if config.kind == "file" or is_large else 1
    decoder.thread_type = "AUTO"
    return stream


def demux(stream: VideoStream) -> Iterator[av.Packet | None]:
    """Yields the stream's packets, and None for each packet of another track.

    The caller thus regains control even while only sound arrives.
    """
    assert isinstance(stream.container, InputContainer)
    for packet in stream.container.demux():
        yield packet if packet.size and packet.stream_index == stream.index else None


def check_size(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise SourceError(f"{width}x{height} is past the limit of {MAX_MEGAPIXELS} megapixels")


@contextmanager
def _open_container(config: CaptureConfig) -> Iterator[InputContainer]:
    location, options = config.location, _options(config)
    address = Address.parse(location, (config.kind,)) if config.kind in ENCRYPTED else None
    with ExitStack() as stack:
        if address and config.certificates:
            location = stack.enter_context(tls.tunnel(address, config.certificates)).url()
        try:
            container = av.open(
                location,
                format="v4l2" if config.kind == "usb" else None,
                options=options,
                timeout=None if config.kind == "file" else (OPEN_TIMEOUT_S, TIMEOUT_S),
            )
        except av.FFmpegError as error:
            if address and error.errno == errno.EIO:
                # FFmpeg calls a refused certificate an I/O error. This raises the true cause.
                tls.connect(address, config.certificates).close()
            raise
        yield stack.enter_context(container)


def _options(config: CaptureConfig) -> dict[str, str]:
    if config.kind == "file":
        # A playlist posing as a file must not make us open a connection.
        return SIZE_LIMIT | {"protocol_whitelist": "file"}
    if config.kind == "usb":
        return SIZE_LIMIT | QUICK_START
    # A plain address needs these too, since it may redirect to an encrypted one.
    options = SIZE_LIMIT | tls.ffmpeg_options()
    if config.kind.startswith("rtmp"):
        # For RTMP, `timeout` would make FFmpeg listen for a connection instead of making one.
        return options | QUICK_START
    return options | {
        "timeout": str(TIMEOUT_S * 10**6),
        # Over UDP, the pictures of an rtsps camera would not be encrypted.
        "rtsp_transport": config.transport if config.kind == "rtsp" else "tcp",
        "allowed_media_types": "video",
        "probesize": "32",
        "analyzeduration": "0",
    }
