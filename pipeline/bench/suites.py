"""The parts of the benchmark. Each yields the lines of a Markdown table as they are measured."""

import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch.utils.flop_counter import FlopCounterMode

import ehnet
from ehnet.counter import Counter
from ehnet.model.network import EHNet
from ehnet.presets import PRESETS
from ehnet.weights import load_weights
from pipeline.bench import peers
from pipeline.bench.clips import Footage, make_clip
from pipeline.bench.ours import Measured, measure
from pipeline.concurrency.child_process import python_module
from pipeline.simulation.rtsp import Publisher, RtspServer, find_mediamtx

FOOTAGE = (
    *(Footage(height) for height in (360, 720, 1080, 2160)),
    *(Footage(720, heads) for heads in (0, 2000)),
    *(Footage(height, codec="hevc") for height in (720, 1080)),
)
LIVE_FPS = 5
MOST_GAIN = 20
"""A fitted view is at most this many times as quick as the network on whole frames."""


def row(*cells: object) -> str:
    return "| " + " | ".join(f"{c:,.1f}" if isinstance(c, float) else str(c) for c in cells) + " |"


def heading(*cells: str) -> str:
    return f"{row(*cells)}\n{'|---' * len(cells)}|"


@dataclass(frozen=True)
class Bench:
    """What every suite of one benchmark shares: the model, the Redis and a scratch folder."""

    model: str
    device: str
    redis_url: str
    folder: Path
    seconds: float
    counter: Counter

    def run(self, cameras: list[dict[str, Any]], settle_s: float = 0.5) -> Measured:
        named = {f"camera{n}": camera for n, camera in enumerate(cameras)}
        site = {"redis": self.redis_url, "model": self.model, "device": self.device}
        return measure(site | {"cameras": named}, self.seconds, settle_s)

    def play(self, clip: Path, copies: int = 1, **settings: Any) -> Measured:
        return self.run([{"source": str(clip), "fps": "all", **settings}] * copies)

    def long_clip(self, footage: Footage) -> Path:
        """Long enough that the measuring ends first."""
        fps = 1 / peers.network(self.counter, peers.first_picture(make_clip(footage, self.folder)))
        return make_clip(footage, self.folder, round(MOST_GAIN * fps * (self.seconds + 3)))

    def stream(self, clip: Path, cameras: int, **settings: Any) -> Measured:
        """The server and the senders run on this machine too, and take their share of it."""
        with ExitStack() as stack:
            server = RtspServer(self.folder)
            stack.callback(server.stop)
            for n in range(cameras):
                stack.callback(Publisher(clip, server.url(f"c{n}")).stop)
                # Real cameras are not in step.
                time.sleep(1 / LIVE_FPS / cameras)
            sources = [{"source": server.url(f"c{n}"), **settings} for n in range(cameras)]
            overlays = [
                {"overlay": f"c{n}.mp4"} if "overlay" in settings else {} for n in range(cameras)
            ]
            return self.run([a | b for a, b in zip(sources, overlays, strict=True)], settle_s=3)


def compare(bench: Bench, clip: Path | None = None) -> Iterator[str]:
    clip = clip or bench.long_clip(Footage())
    picture, weights = peers.first_picture(clip), load_weights(bench.model)
    ours, with_overlay = bench.play(clip), bench.play(clip, overlay="overlay.mp4")
    decoding, network = peers.decoding(clip), peers.network(bench.counter, picture)
    yield heading(f"{picture.shape[1]}x{picture.shape[0]}, every frame", "frames/s", "ours ÷ this")
    for name, fps in {
        "crowdwatch, to Redis": ours.fps,
        "crowdwatch, with an overlay": with_overlay.fps,
        "OpenCV, eager PyTorch, publish": 1
        / peers.simple_loop(clip, weights, bench.device, bench.redis_url),
        "VGG16-bn encoder alone, eager": 1 / peers.vgg_encoder(picture, bench.device),
        "Decoding and our network alone, on whole frames": 1 / (decoding + network),
    }.items():
        yield row(name, f"{fps:.2f}" if fps < 10 else fps, f"{ours.fps / fps:.2f}")
    eager = peers.eager(EHNet.from_weights(weights), torch.from_numpy(picture)[None], bench.device)
    analysis, overlay = peers.analysis_and_overlay(bench.counter, picture)
    yield "\n" + heading("Stage, alone", "ms a frame")
    for name, seconds in {
        "Decoding, all cores": decoding,
        "Network and points, all cores": network,
        "Network in eager fp32 PyTorch, all cores": eager,
        "Health and alerts, one core": analysis,
        "Overlay, one core": overlay,
    }.items():
        yield row(name, f"{1000 * seconds:.2f}")


def files(bench: Bench) -> Iterator[str]:
    yield heading(
        "File, every frame", "found", "frames/s", "ms a megapixel", "p50 ms", "p95 ms", "MB"
    )
    cases = [(footage, 1) for footage in FOOTAGE] + [(Footage(), 4), (Footage(), 16)]
    for footage, copies in cases:
        result = bench.play(bench.long_clip(footage), copies)
        name = f"{copies} x {footage}" if copies > 1 else footage
        cost = 1e9 / result.fps / (footage.size[0] * footage.size[1])
        timing = (round(result.p50_ms), round(result.p95_ms), round(result.memory_mb))
        yield row(
            name,
            round(statistics.median(each.count for each in result.counts[0])),
            result.fps,
            cost,
            *timing,
        )


def live(bench: Bench) -> Iterator[str]:
    if not find_mediamtx():
        yield "Live cameras were not measured: that needs `mediamtx` on the PATH."
        return
    title = f"RTSP at 25 frames/s, {LIVE_FPS} analysed"
    yield heading(title, "slowest camera", "fastest", "dropped", "p50 ms", "p95 ms", "MB")
    cases: list[tuple[Footage, int, dict[str, Any]]] = [(Footage(), n, {}) for n in (1, 8, 16, 32)]
    cases += [(Footage(), 8, {"overlay": True}), (Footage(1080, codec="hevc"), 4, {})]
    for footage, cameras, settings in cases:
        result = bench.stream(make_clip(footage, bench.folder), cameras, **settings)
        name = f"{cameras} x {footage}" + (", overlays" if settings else "")
        dropped = f"{max(0, 1 - result.fps / cameras / LIVE_FPS):.0%}"
        timing = (round(result.p50_ms), round(result.p95_ms), round(result.memory_mb))
        yield row(name, min(result.rates), max(result.rates), dropped, *timing)


def start(bench: Bench) -> Iterator[str]:
    clip, stills = make_clip(Footage(), bench.folder), bench.folder / "stills"
    picture, config = peers.first_picture(clip), bench.folder / "check.yaml"
    stills.mkdir(exist_ok=True)
    for n in range(200):
        Image.fromarray(picture).save(stills / f"{n}.jpg", quality=90)
    config.write_text("cameras: {a: {source: 'rtsp://127.0.0.1/never-opened'}}")
    engine = ["--model", bench.model, "--device", bench.device]
    yield heading("Second start", "seconds")
    for name, arguments in {
        "`--help`": ["--help"],
        "`check`": ["check", str(config)],
        "`count`, one 720p image": ["count", str(stills / "0.jpg"), *engine],
        "`count`, 200 of them": ["count", str(stills), *engine],
    }.items():
        for _ in range(2):
            started = time.perf_counter()
            subprocess.run(
                [*python_module("pipeline"), *arguments], capture_output=True, check=True
            )
        yield row(name, f"{time.perf_counter() - started:.2f}")
    yield row(
        "`run`, to the first count", f"{replace(bench, seconds=0).play(clip).first_count_s:.2f}"
    )
    counter = ehnet.load(bench.model, bench.device)
    yield row("A library call at 720p", f"{peers.seconds_each(lambda: counter(picture)):.4f}")


def models(bench: Bench) -> Iterator[str]:
    columns = ("encoder", "decoder", "GFLOPs", "eager fp32 ms", "peak MB", "training crops/s")
    yield heading("Preset at 720p", *columns)
    batch = torch.zeros(1, 720, 1280, 3, dtype=torch.uint8)
    for name, architecture in PRESETS.items():
        network = EHNet(architecture)
        encoder, total = (
            sum(p.numel() for p in m.parameters()) for m in (network.encoder, network)
        )
        with FlopCounterMode(display=False) as flops:
            network.fused().to("meta")(batch.to("meta"))
        costs = (
            1000 * peers.eager(network.fused(), batch, bench.device),
            round(peers.peak_memory_mb(network.fused(), batch, bench.device)),
            peers.training_rate(network, bench.device),
        )
        yield row(
            name, f"{encoder:,}", f"{total - encoder:,}", flops.get_total_flops() / 1e9, *costs
        )


SUITES = {suite.__name__: suite for suite in (compare, files, live, start, models)}
