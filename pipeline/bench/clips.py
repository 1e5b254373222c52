"""Simulated clips, encoded as a camera would: no B-frames, and a key frame every two seconds."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from ehnet.images import Picture
from pipeline.capture.opening import demux
from pipeline.simulation.camera import Camera
from pipeline.simulation.crowd import People, Stream
from pipeline.simulation.painter import Painter

RATE, FRAMES = 25, 50
ENCODERS = {
    "h264": ("libx264", {"x264-params": "repeat-headers=1"}),
    "hevc": ("libx265", {"x265-params": "log-level=none:repeat-headers=1"}),
}
MAX_REORDERING = 16
MBIT_AT_720P = 2.5


class Footage(NamedTuple):
    """The size, crowd and codec of a simulated clip."""

    height: int = 720
    heads: int = 300
    codec: str = "h264"

    @property
    def size(self) -> tuple[int, int]:
        return self.height * 16 // 9, self.height

    def __str__(self) -> str:
        return f"{self.height}p {self.codec}, {self.heads} heads"


def make_clip(footage: Footage, folder: Path, frames: int = FRAMES) -> Path:
    """Two seconds are drawn and encoded once, then repeated for as long as is asked."""
    once = folder / f"{footage}.mp4"
    if not once.exists():
        _draw(footage, once)
    if frames == FRAMES:
        return once
    return looped(once, frames)


def looped(clip: Path, frames: int, rate: float = RATE) -> Path:
    repeated = clip.with_stem(f"{clip.stem}, {frames} frames")
    with av.open(str(clip)) as source:
        stream = source.streams.video[0]
        repeat(stream, list(filter(None, demux(stream))), rate, frames, repeated)
    return repeated


def repeat(
    stream: av.VideoStream, packets: list[av.Packet], rate: float, frames: int, path: Path
) -> None:
    """Writes `packets`, which start at a key frame, round and round without decoding them."""
    first = packets[0].pts or 0
    with av.open(str(path), "w") as output:
        copy = output.add_stream_from_template(stream, opaque=True)
        for index in range(frames):
            lap, place = divmod(index, len(packets))
            original, packet = packets[place], av.Packet(bytes(packets[place]))
            tick = 1 / (rate * original.time_base)
            packet.is_keyframe, packet.time_base = original.is_keyframe, original.time_base
            packet.pts = (original.pts or 0) - first + round(lap * len(packets) * tick)
            packet.dts, packet.stream = round((index - MAX_REORDERING) * tick), copy
            output.mux(packet)


def _draw(footage: Footage, path: Path) -> None:
    painter = Painter(Camera(19, 60, 66, footage.size), seed=2)
    stream = Stream((-26, 2), (26, 30), 4.6, seed=2, speed=0.8)
    luck = np.random.default_rng(0).random(len(stream.start))
    is_present = luck < footage.heads / len(painter.heads(stream.at(0)))
    noise = np.random.default_rng(0).integers(
        0, 7, (footage.height + FRAMES, footage.size[0], 3), np.uint8
    )

    def paint(index: int) -> Picture:
        people = People(*(part[is_present] for part in vars(stream.at(index / RATE)).values()))
        return cv2.add(painter.paint(people), noise[index * 7 % FRAMES :][: footage.height])

    encode(map(paint, range(FRAMES)), footage, path)


def encode(pictures: Iterable[Picture], footage: Footage, path: Path, rate: int = RATE) -> None:
    encoder, options = ENCODERS[footage.codec]
    with av.open(str(path), "w") as output:
        options = options | {"preset": "veryfast", "tune": "zerolatency", "g": str(FRAMES)}
        video = output.add_stream(encoder, rate, options)
        assert isinstance(video, av.VideoStream)
        video.codec_context.width, video.codec_context.height = footage.size
        video.codec_context.bit_rate = round(1e6 * MBIT_AT_720P * (footage.height / 720) ** 1.5)
        for picture in pictures:
            output.mux(video.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        output.mux(video.encode(None))
