"""How many cameras like a site's own this machine can carry."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

import av

from ehnet.errors import InferenceError
from pipeline.bench.clips import repeat
from pipeline.bench.suites import Bench, heading, row
from pipeline.capture.connecting import open_feed
from pipeline.capture.errors import SOURCE_ERRORS, SourceError, explain
from pipeline.capture.process import capture_config
from pipeline.config.camera import Camera
from pipeline.config.editing import shapes_of
from pipeline.config.site import Site

SAMPLE_S = 4
FRAMES = 8000
HEADROOM = 0.75
"""Live cameras need slack that files do not, or their latency rises."""


def capacity(bench: Bench, site: Site) -> Iterator[str]:
    """Plays a sample of each camera as fast as it goes, with that camera's own settings."""
    yield heading(
        "Camera", "analysed frames/s", "possible", "share of this machine", "such cameras"
    )
    load = 0.0
    for name, camera in site.cameras.items():
        clip = bench.folder / "sample.mkv"
        try:
            source_rate = _record(camera, clip)
        except SOURCE_ERRORS as error:
            cause = f"{camera.source.shown}: {explain(error, live=camera.source.live)}"
            raise InferenceError(site.origin.explain(("cameras", name, "source"), cause)) from None
        settings = shapes_of(camera) | {"source": str(clip), "fps": camera.fps}
        # The machine has to keep up when a crowd fills the view, however quiet the sample is.
        settings |= {"reuse": False, "rotate": camera.rotate, "aspect": camera.aspect}
        settings["alerts"] = [r.model_dump(by_alias=True, exclude_none=True) for r in camera.alerts]
        settings["capacity"], settings["blur_heads"] = camera.capacity, camera.blur_heads
        copies = range(bench.counter.concurrency)
        overlays = [f"c{n}.mp4" if camera.overlay else None for n in copies]
        possible = bench.run([settings | {"overlay": overlay} for overlay in overlays]).fps
        wanted = min(camera.rate or math.inf, source_rate)
        share = wanted / possible / HEADROOM
        load += share
        yield row(name, float(wanted), possible, f"{share:.0%}", int(1 / share))
    most = int(len(site.cameras) / load)
    yield f"\nThis site takes {load:.0%} of the machine, which can carry about {most} such cameras."


def _record(camera: Camera, clip: Path) -> float:
    """Copies a few seconds, over and over, without decoding them. Returns the frame rate."""
    with open_feed(capture_config(camera)) as feed:
        packets: list[av.Packet] = []
        deadline, span_s = time.monotonic() + 30, 0.0
        for packet, _ in feed.arrivals:
            if packet and packet.pts is not None and (packets or packet.is_keyframe):
                packets.append(packet)
                span_s = float((packet.pts - (packets[0].pts or 0)) * packet.time_base)
            if span_s >= SAMPLE_S or time.monotonic() > deadline:
                break
        if span_s <= 0:
            raise SourceError("it gave too little timed video to measure")
        rate = (len(packets) - 1) / span_s
        feed.stream.codec_context.decode(packets[0])
        repeat(feed.stream, packets, rate, FRAMES, clip)
    return rate
