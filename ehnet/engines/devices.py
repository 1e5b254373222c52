"""Which cores and GPUs this machine can count on."""

import contextlib
import ctypes
import functools
import logging
import os
import re
from pathlib import Path

from ehnet.errors import InputError

log = logging.getLogger(__name__)

CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")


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
    """`cpu`, or the first GPU of `usable_gpus`."""
    return next(iter(usable_gpus(device)), "cpu")


def usable_gpus(device: str) -> list[str]:
    """The GPUs that `device` stands for and that PyTorch can run on, each as `cuda:N`.

    A GPU that cannot run is passed over with a warning. If `device` asks for a GPU and none is
    left, it is refused.
    """
    if check_device_name(device) == "cpu":
        return []
    names = every = [f"cuda:{n}" for n in range(_count_gpus())]
    if number := device.partition(":")[2]:
        names = every[int(number) :][:1]
    if device != "auto" and not names:
        raise InputError(f"there is no device {device}: PyTorch finds {len(every)} CUDA GPUs here")
    problems = {name: problem for name in names if (problem := _problem_with(name))}
    if device != "auto" and len(problems) == len(names):
        raise InputError("; ".join(problems.values()))
    for problem in problems.values():
        log.warning("%s", problem)
    return [name for name in names if name not in problems]


def _count_gpus() -> int:
    try:
        # Importing torch takes seconds, which a machine with no driver need not spend.
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


@functools.cache
def _problem_with(gpu: str) -> str | None:
    """Runs one kernel. PyTorch also lists GPUs that are too old or too new for its build."""
    import torch

    try:
        torch.ones(1, device=gpu).item()
    except RuntimeError as error:
        return f"PyTorch {torch.__version__} cannot run on {gpu}: {str(error).splitlines()[0]}"
    return None
