"""The CUDA engine: its scheduling on a pretend GPU, and the real thing where there is one."""

import json
import random
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch

import ehnet
from ehnet.anchors import CHANNELS, find_candidates
from ehnet.counter import Counter
from ehnet.engines.cuda import CudaEngine
from ehnet.errors import InferenceError
from ehnet.model.network import EHNet
from ehnet.weights import load_weights
from tests.support import scenes

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


class LateGpu:
    """Runs queued work only when someone waits, and in any order that streams and events allow.

    So a buffer that is reused before its event, or read before it, gives a wrong answer.
    """

    name, device = "pretend GPU", torch.device("cpu")

    def __init__(self, seed=0):
        self.streams, self.lock, self.random = [], threading.Lock(), random.Random(seed)
        self.most_in_flight = 0

    def stream(self):
        self.streams.append(LateStream(self))
        return self.streams[-1]

    def pinned(self, size):
        return torch.empty(size, dtype=torch.uint8)

    def synchronize(self):
        while self.advance():
            pass

    def advance(self):
        with self.lock:
            self.most_in_flight = max(self.most_in_flight, len(self.streams[0].queue))
            ready = [s for s in self.streams if s.queue and s.queue[0].can_start]
            if ready:
                self.random.choice(ready).queue.popleft().perform()
        return bool(ready)


class LateStream:
    def __init__(self, gpu):
        self.gpu, self.queue = gpu, deque()

    def run(self, work, after):
        event = LateEvent(self.gpu, work, after)
        with self.gpu.lock:
            self.queue.append(event)
        return event


class LateEvent:
    def __init__(self, gpu, work, after):
        self.gpu, self.work, self.after, self.done, self.error = gpu, work, after, False, None

    @property
    def can_start(self):
        return self.after is None or self.after.done

    def perform(self):
        self.error = self.after and self.after.error
        try:
            self.error or self.work()
        except RuntimeError as error:
            self.error = error
        self.done = True

    def synchronize(self):
        while not self.done:
            time.sleep(0.001)
            self.gpu.advance()
        if self.error:
            raise self.error


class Beacon(torch.nn.Module):
    """Finds one head, in the cell that a picture's first two bytes name."""

    def __init__(self, most=99):
        super().__init__()
        self.batches, self.most = [], most

    def forward(self, pictures):
        if len(pictures) > self.most:
            raise torch.OutOfMemoryError
        self.batches.append(len(pictures))
        maps = torch.zeros(len(pictures), CHANNELS, pictures.shape[1] // 4, pictures.shape[2] // 4)
        maps[:, :4] = -9
        for n, (column, row, _) in enumerate(pictures[:, 0, 0].tolist()):
            maps[n, 0, row, column] = 9
        return maps


def pretend(monkeypatch, network, gpus):
    monkeypatch.setattr(EHNet, "fused", lambda _: network)
    return CudaEngine(load_weights("fast"), gpus)


def film(engine, cameras=12, frames=15):
    """What each camera is told of each of its frames, as (camera, frame)."""

    def camera(number):
        picture, answers = np.zeros((64 + 32 * (number % 2), 64, 3), np.uint8), []
        for frame in range(frames):
            picture[0, 0, :2] = number, frame
            ((x, y, *_),) = engine(picture)
            answers.append((int(x) // 4, int(y) // 4))
        return answers

    with ThreadPoolExecutor(cameras) as pool:
        told = list(pool.map(camera, range(cameras)))
    return told == [[(number, frame) for frame in range(frames)] for number in range(cameras)]


@pytest.mark.parametrize("count", [1, 2])
def test_batches_overlap_and_each_result_returns_to_its_camera_in_order(monkeypatch, count):
    network, gpus = Beacon(), [LateGpu(seed) for seed in range(count)]
    assert film(pretend(monkeypatch, network, gpus))
    assert max(network.batches) > 1
    assert all(gpu.most_in_flight > 1 for gpu in gpus)


def test_the_pretend_gpu_catches_a_missing_wait(monkeypatch):
    run = LateStream.run

    def hasty(stream, work, after):
        return run(stream, work, None if stream is stream.gpu.streams[0] else after)

    monkeypatch.setattr(LateStream, "run", hasty)
    engine = pretend(monkeypatch, Beacon(), [LateGpu()])
    for lane in engine._batcher._free:
        lane._device.zero_()
    assert not film(engine)


def test_out_of_memory_shrinks_the_batch_and_fails_only_at_one(monkeypatch):
    assert film(pretend(monkeypatch, Beacon(most=1), [LateGpu()]))
    with pytest.raises(InferenceError, match="out of memory"):
        film(pretend(monkeypatch, Beacon(most=0), [LateGpu()]))


def test_more_candidates_than_there_is_room_for_all_arrive(monkeypatch):
    maps = torch.rand(1, CHANNELS, 16, 16)
    network = torch.nn.Identity()
    network.forward = lambda pictures: maps
    found = pretend(monkeypatch, network, [LateGpu()])(np.zeros((64, 64, 3), np.uint8))
    assert len(found) == 4 * 16 * 16
    assert np.array_equal(found, find_candidates(maps[0].numpy()))


def test_one_thread_launches_all_of_a_gpus_compute(monkeypatch):
    gpu, threads, run = LateGpu(), set(), LateStream.run

    def noting(stream, work, after):
        if stream is gpu.streams[0]:
            threads.add(threading.get_ident())
        return run(stream, work, after)

    monkeypatch.setattr(LateStream, "run", noting)
    assert film(pretend(monkeypatch, Beacon(), [gpu]))
    assert len(threads) == 1


def test_the_shipped_weights_do_not_overflow_in_fp16_at_1080p():
    picture = np.tile(scenes.picture(60), (3, 3, 1))
    picture[:200, :200], picture[-200:, -200:] = 255, 0
    picture[:200, -200:] = np.indices((200, 200)).sum(0)[..., None] % 2 * 255
    half = CudaEngine(load_weights("fast"), [LateGpu()])
    largest = []
    for layer in half._batcher._free[0]._network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            layer.register_forward_hook(lambda _, __, output: largest.append(output.abs().max()))
    count = Counter(half)(picture).count
    assert max(largest) < torch.finfo(torch.float16).max / 20
    assert count == pytest.approx(ehnet.load(device="cpu", fp32=True)(picture).count, rel=0.02)


@needs_gpu
def test_a_gpu_counts_as_fp32_does():
    gpu, reference = ehnet.load(device="cuda"), ehnet.load(device="cpu", fp32=True)
    pictures = [np.tile(scenes.picture(20 + 2 * n, n), (2, 2 + n % 2, 1)) for n in range(20)]
    with ThreadPoolExecutor(gpu.concurrency) as pool:
        counts = [heads.count for heads in pool.map(gpu, pictures)]
    assert counts == pytest.approx([reference(picture).count for picture in pictures], rel=0.02)


@needs_gpu
def test_on_a_gpu_copies_overlap_compute(tmp_path):
    engine = ehnet.load(device="cuda").engine
    pictures = [cv2.resize(scenes.picture(50), (1920, 1080))] * 200
    with ThreadPoolExecutor(engine.concurrency) as pool:
        list(pool.map(engine, pictures))
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            list(pool.map(engine, pictures))
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]

    def spans(category, name=""):
        chosen = [e for e in events if e.get("cat") == category and name in e["name"]]
        return np.array([(e["ts"], e["ts"] + e["dur"]) for e in chosen])

    kernels = spans("kernel")
    for direction in ("HtoD", "DtoH"):
        copies = spans("gpu_memcpy", direction)
        assert any(((kernels[:, 0] < end) & (kernels[:, 1] > start)).any() for start, end in copies)
