"""The ways to run a network, behind one interface. Each imports its runtime only when chosen."""

import contextlib
import ctypes
import os
import re
from pathlib import Path
from typing import Protocol

from ehnet.anchors import Floats
from ehnet.errors import InputError
from ehnet.images import Picture
from ehnet.weights import Weights

CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


class Engine(Protocol):
    description: str
    threshold: float
    concurrency: int
    """How many threads must call at once to keep the hardware busy."""

    def __call__(self, picture: Picture) -> Floats:
        """The picture's candidate anchors, as in `ehnet.anchors`. Safe from any thread."""
        ...


def usable_cores() -> int:
    """In a container, no more than its quota: threads beyond that are all stopped in turns."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with contextlib.suppress(OSError, ValueError):
        quota, period = map(int, CPU_QUOTA.read_text().split())
        cores = min(cores or 1, -(-quota // period))
    return cores or 1


def check_device_name(device: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise InputError(f"the device must be auto, cpu, cuda or cuda:N, not '{device}'")
    return device


def choose_device(device: str) -> str:
    """`cpu`, `cuda` or `cuda:N`, known to exist."""
    gpus = 0 if check_device_name(device) == "cpu" else _count_gpus()
    if device == "auto":
        return "cuda" if gpus else "cpu"
    if device != "cpu" and int(device.partition(":")[2] or 0) >= gpus:
        raise InputError(f"there is no device {device}: PyTorch finds {gpus} CUDA GPUs here")
    return device


def open_engine(
    weights: Weights, device: str, *, parallel: bool = False, fp32: bool = False, cores: int = 0
) -> Engine:
    device = choose_device(device)
    if fp32:
        from ehnet.engines.reference import ReferenceEngine

        return ReferenceEngine(weights, device)
    if device == "cpu":
        from ehnet.engines.cpu import CpuEngine

        return CpuEngine(weights, parallel=parallel, cores=cores)
    from ehnet.engines.cuda import CudaEngine
    from ehnet.engines.streams import Gpu

    every = [f"cuda:{n}" for n in range(_count_gpus())]
    return CudaEngine(
        weights, [Gpu(name) for name in (every if parallel and device == "cuda" else [device])]
    )


def _count_gpus() -> int:
    try:
        # Importing torch takes seconds, which a machine with no driver need not spend.
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
