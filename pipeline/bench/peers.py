"""What we are compared with, and our stages alone. Times are in seconds a frame."""

import itertools
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import cv2
import numpy as np
import torch

from ehnet.anchors import find_candidates
from ehnet.counter import Counter
from ehnet.data.crop import Crop
from ehnet.engines import usable_cores
from ehnet.images import Picture
from ehnet.model.network import EHNet
from ehnet.presets import PRESETS
from ehnet.training.learner import Learner
from ehnet.training.recipe import Recipe
from ehnet.weights import Weights
from pipeline.simulation.trial import Trial
from pipeline.sinks.redis_client import connect
from pipeline.video.drawing import draw_overlay
from pipeline.video.writer import VideoWriter


def seconds_each(work: Callable[[], object], budget_s: float = 2, threads: int = 1) -> float:
    """Wall time for each call, after a warm-up, with `threads` calling at once."""

    def repeat(until: float) -> int:
        calls = 0
        while not calls or time.perf_counter() < until:
            work()
            calls += 1
        return calls

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(repeat, [0] * threads))
        started = time.perf_counter()
        calls = sum(pool.map(repeat, [started + budget_s] * threads))
    return (time.perf_counter() - started) / calls


def first_picture(clip: Path) -> Picture:
    with av.open(str(clip)) as source:
        return np.ascontiguousarray(next(source.decode(video=0)).to_ndarray(format="rgb24"), "u1")


def simple_loop(clip: Path, weights: Weights, device: str, redis_url: str) -> float:
    """`cv2.VideoCapture`, the same weights in eager fp32 PyTorch, publish."""
    network, client = EHNet.from_weights(weights).to(device), connect(redis_url)
    capture = cv2.VideoCapture(str(clip))

    @torch.inference_mode()
    def step() -> None:
        while (picture := capture.read()[1]) is None:
            capture.open(str(clip))
        rgb = torch.from_numpy(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)).to(device)
        candidates = find_candidates(network(rgb[None])[0].contiguous().cpu().numpy())
        client.publish(
            "loop", json.dumps({"count": int((candidates[:, 2] > weights.threshold).sum())})
        )

    return seconds_each(step, 3)


def eager(module: torch.nn.Module, batch: torch.Tensor, device: str) -> float:
    module, batch = module.eval().to(device), batch.to(device)

    @torch.inference_mode()
    def step() -> None:
        module(batch)
        if device != "cpu":
            torch.cuda.synchronize(device)

    return seconds_each(step)


def vgg_encoder(picture: Picture, device: str) -> float:
    """The least that the paper's model or P2PNet costs, in PyTorch's default memory layout."""
    planes = torch.from_numpy(picture).permute(2, 0, 1)[None].float().contiguous()
    return eager(EHNet(PRESETS["paper"]).encoder, planes, device)


def decoding(clip: Path) -> float:
    """With a decoder on every core."""
    frames = 100

    def pictures() -> Iterator[object]:
        with av.open(str(clip)) as source:
            stream = source.streams.video[0]
            stream.codec_context.thread_count = 1
            yield from source.decode(stream)

    def decode() -> None:
        endless = itertools.chain.from_iterable(pictures() for _ in itertools.count())
        for _ in itertools.islice(endless, frames):
            pass

    return seconds_each(decode, 1, usable_cores()) / frames


def network(counter: Counter, picture: Picture) -> float:
    return seconds_each(lambda: counter(picture), 3, counter.concurrency)


def analysis_and_overlay(counter: Counter, picture: Picture) -> tuple[float, float]:
    """Each on one core."""
    trial, heads, clock = Trial(ignore_faults=["frozen"]), counter(picture), itertools.count()
    analysis = seconds_each(lambda: trial.see(next(clock) / 5, picture, heads), 0.5)
    result = trial.see(next(clock) / 5, picture, heads)
    with tempfile.TemporaryDirectory() as folder:
        writer = VideoWriter(Path(folder, "overlay.mp4"), (picture.shape[1], picture.shape[0]), 5)

        def write() -> None:
            index = next(clock)
            shifted = np.roll(picture, index % 16, 1)
            draw_overlay(shifted, result, trial.analyzer.camera)
            writer.write(shifted, index / 5)

        overlay = seconds_each(write, 1)
        writer.close()
    return analysis, overlay


@torch.inference_mode()
def peak_memory_mb(module: torch.nn.Module, batch: torch.Tensor, device: str) -> float:
    """The weights, and the most that the tensors of one pass hold at once."""
    module, batch = module.to(device), batch.to(device)
    if device != "cpu":
        torch.cuda.reset_peak_memory_stats(device)
        module(batch)
        return torch.cuda.max_memory_allocated(device) / 1e6
    activities = [torch.profiler.ProfilerActivity.CPU]
    with torch.profiler.profile(activities=activities, profile_memory=True) as profile:
        module(batch)
    events = sorted(profile.events() or [], key=lambda event: event.time_range.start)
    held = np.cumsum([event.self_cpu_memory_usage for event in events]).max()
    return float(held + sum(p.nbytes for p in module.parameters())) / 1e6


def training_rate(network: EHNet, device: str) -> float:
    """Crops a second with the default recipe, not counting the making of them."""
    recipe, rng = Recipe(), np.random.default_rng(0)
    side = recipe.crop_px
    crop = Crop(
        rng.integers(0, 256, (side, side, 3), np.uint8),
        rng.uniform(0, side, (60, 4)).astype(np.float32) + np.array([0, 0, 2, 4], np.float32),
    )
    learner = Learner(network, recipe, torch.device(device))
    return recipe.batch / seconds_each(lambda: learner.step([crop] * recipe.batch, 0.5), 3)
