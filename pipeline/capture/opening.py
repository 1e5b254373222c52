"""Opening a source with FFmpeg."""

import errno
import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from pipeline.capture import tls
from pipeline.capture.errors import SourceError
from pipeline.capture.protocol import MAX_MEGAPIXELS, TIMEOUT_S, CaptureConfig
from pipeline.config.source import TLS_PORTS, Address

OPEN_TIMEOUT_S = 3 * TIMEOUT_S
"""Opening reads the first picture, and may need the start of the second."""


@contextmanager
def open_video(config: CaptureConfig) -> Iterator[VideoStream]:
    """Yields the source's main video stream, ready to be decoded."""
    with _open_container(config) as container:
        stream = container.streams.best("video")
        # FFmpeg would show a text file as a picture of its text.
        if not isinstance(stream, VideoStream) or container.format.name == "tty":
            raise SourceError("it holds no video")
        decoder = stream.codec_context
        if decoder is None:
            raise SourceError("its video codec is not supported")
        check_size(decoder.width, decoder.height)
        if config.kind.startswith("http") and container.duration:
            raise SourceError("this is a recording and not a live stream; download it first")
        # Each extra thread delays a live camera by one frame, so only large pictures get any.
        is_large = decoder.width * decoder.height > 3e6
        decoder.thread_count = config.threads if config.kind == "file" or is_large else 1
        decoder.thread_type = "AUTO"
        yield stream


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
    address = Address.parse(location, (config.kind,)) if config.kind in TLS_PORTS else None
    with ExitStack() as stack:
        if address and config.certificates:
            location = stack.enter_context(tls.tunnel(address, config.certificates)).url()
            options["headers"] = f"Host: {address.host}\r\n"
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
    options = {"max_pixels": str(MAX_MEGAPIXELS * 10**6)}
    if config.kind == "file":
        # A playlist posing as a file must not make us open a connection.
        return options | {"protocol_whitelist": "file"}
    if config.kind.startswith("rtsp"):
        # Over UDP, the pictures of an rtsps camera would not be encrypted.
        options["rtsp_transport"] = config.transport if config.kind == "rtsp" else "tcp"
        options |= {"allowed_media_types": "video", "probesize": "32", "analyzeduration": "0"}
    else:
        # Measuring the frame rate would hold back several of a slow camera's pictures.
        options |= {"analyzeduration": "300000", "fpsprobesize": "0"}
    if config.kind != "usb":
        # A plain address needs these too, since it may redirect to an encrypted one.
        options |= {"timeout": str(int(TIMEOUT_S * 1e6)), "tls_verify": "1"}
        # The FFmpeg in PyAV's wheels looks for the system's authorities only at Red Hat's path.
        if authorities := ssl.get_default_verify_paths().cafile:
            options["ca_file"] = authorities
    return options
