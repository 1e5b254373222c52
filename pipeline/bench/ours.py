"""Times the real `crowdwatch run` from outside, by what arrives from Redis."""

import contextlib
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from ehnet.errors import InferenceError
from pipeline.concurrency.child_process import python_module, tethered
from pipeline.config import DEFAULT_PREFIX
from pipeline.messages.count import CountMessage
from pipeline.sinks.redis_client import connect

STARTING_S = 60


@dataclass(frozen=True)
class Measured:
    """The rate, latency and memory of one run."""

    rates: list[float]
    """Frames a second, for each camera."""
    p50_ms: float
    p95_ms: float
    memory_mb: float
    """PSS of all our processes, or RSS where the system has no PSS."""
    first_count_s: float
    counts: list[list[CountMessage]]
    """Each camera's."""
    cpu_ms: float
    """The CPU time of all our processes, for each frame."""

    @property
    def fps(self) -> float:
        return sum(self.rates)


def measure(settings: dict[str, Any], seconds: float, settle_s: float = 0.5) -> Measured:
    """Runs a site until its files end or `seconds` are measured, once every camera has settled."""
    heard: dict[str, list[tuple[float, CountMessage]]] = defaultdict(list)
    subscription: Any = connect(settings["redis"]).pubsub(ignore_subscribe_messages=True)
    subscription.psubscribe(f"{DEFAULT_PREFIX}:counts:*")
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+") as log:
        config = Path(folder, "cameras.yaml")
        config.write_text(json.dumps(settings, ensure_ascii=False))
        started, memory_mb = time.monotonic(), 0.0
        process = subprocess.Popen(
            tethered(*python_module("pipeline"), "run", str(config)), stderr=log
        )
        settled, cpu_s = started + STARTING_S, []
        try:
            while time.monotonic() < settled + seconds:
                if item := subscription.get_message(timeout=0.2):
                    message = CountMessage.from_json(item["data"])
                    heard[message.camera].append((time.monotonic(), message))
                elif process.poll() is not None:
                    break
                if len(heard) == len(settings["cameras"]):
                    settled = min(settled, time.monotonic() + settle_s)
                if not memory_mb and time.monotonic() > settled:
                    cpu_s.append(_cpu_s(process.pid))
                    memory_mb = pss_mb(process.pid)
            cpu_s.append(_cpu_s(process.pid))
            memory_mb = max(memory_mb, pss_mb(process.pid))
        finally:
            process.terminate()
            process.wait()
            subscription.close()
        if process.returncode or not heard:
            log.seek(0)
            raise InferenceError(f"the benchmark's run failed:\n{log.read()[-2000:]}")
    ended = max(items[-1][0] for items in heard.values())
    if ended <= settled:
        settled = min(items[0][0] for items in heard.values())
    timed = [[m for at, m in heard[name] if at > settled] for name in settings["cameras"]]
    latencies = [message.latency_ms for messages in timed for message in messages]
    p50, p95 = np.percentile(latencies or [np.nan], (50, 95))
    return Measured(
        [len(messages) / max(ended - settled, 1e-9) for messages in timed],
        float(p50),
        float(p95),
        memory_mb,
        min(items[0][0] for items in heard.values() if items) - started,
        [[message for _, message in heard[name]] for name in settings["cameras"]],
        1000 * (cpu_s[-1] - cpu_s[0]) / max(1, len(latencies)),
    )


def pss_mb(pid: int) -> float:
    total = 0
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.rss)
    return total / 1e6


def _cpu_s(pid: int) -> float:
    total = 0.0
    with contextlib.suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            total += sum(process.cpu_times()[:2])
    return total
