"""Measures the reading of recordings: decoding, short segments and memory.

    python -m tools.recording_figures VIDEO.mp4

VIDEO is encoded again in several ways. Times are CPU seconds, of all processes together.
"""

import resource
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import av
import psutil

from pipeline.capture.disposable import DisposablePackets
from pipeline.capture.protocol import CaptureConfig
from pipeline.capture.recorded import read_file
from tests.support import scenes

COUNT = [sys.executable, "-m", "pipeline", "count", "--json"]
ENCODINGS = {
    "H.264 with B-frames": ("libx264", "yuv420p", {"preset": "veryfast"}),
    "H.264 without": ("libx264", "yuv420p", {"preset": "veryfast", "bf": "0"}),
    "MJPEG": ("mjpeg", "yuvj420p", {"qmax": "5"}),
}


def decoding_s(path, rate):
    """Returns the least of three times, with every frame decoded and with some left out."""
    writer = SimpleNamespace(config=CaptureConfig("file", str(path), rate), heartbeat=lambda: None)
    writer.has_slot = writer.write = lambda *_, **__: None

    def once():
        began = time.process_time()
        read_file(writer)
        return time.process_time() - began

    def without_skipping():
        with mock.patch.object(DisposablePackets, "is_disposable", return_value=False):
            return once()

    return map(min, zip(*((without_skipping(), once()) for _ in range(3)), strict=True))


def repeat(video, path, times, packets=None):
    """Copies the video, or its first packets, so many times into one file."""
    with av.open(path, "w") as output:
        stream, offset = None, 0
        for _ in range(times):
            with av.open(video) as source:
                stream = stream or output.add_stream_from_template(source.streams.video[0])
                for packet in islice((p for p in source.demux(video=0) if p.size), packets):
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    packet.stream = stream
                    output.mux(packet)
                offset += source.streams.video[0].duration
    return path


def run(*command):
    """Returns its CPU seconds, and the most megabytes that it and its decoder held."""
    before, peak = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children())))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.2)
    assert process.returncode == 0
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, peak / 1e6


def main(video, folder, parts):
    if "decoding" in parts:
        with av.open(video) as source:
            pictures = [f.to_ndarray(format="rgb24") for f in islice(source.decode(video=0), 250)]
        clips = {video.name: video}
        for number, (name, (codec, pixels, options)) in enumerate(ENCODINGS.items()):
            path = folder / f"{number}.mkv"
            scenes.encode(path, pictures, codec, pixels, options=options, rate=25)
            clips[f"{name}, 25 frames/s"] = path
        for name, path in clips.items():
            for rate in (5, 1):
                every, due = decoding_s(path, rate)
                print(f"{name}, fps {rate}: {every:.3f} s, and {due:.3f} s with skipping")
    if "memory" in parts:
        for times in (1, 10):
            cpu_s, megabytes = run(*COUNT, "--fps=1", repeat(video, folder / "long.mp4", times))
            print(f"{times} times the video: {cpu_s:.1f} s, {megabytes:.0f} MB")
    if "segments" in parts:
        files = [repeat(video, folder / f"20261231_2240{n:02}.mp4", 1, 1) for n in range(21)]
        few, many = (run(*COUNT, *files[:number])[0] for number in (1, 21))
        print(f"count takes {few:.1f} s to start, and {(many - few) / 20:.2f} s for each file")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1]), Path(temporary), sys.argv[2:] or ["decoding", "memory", "segments"])
