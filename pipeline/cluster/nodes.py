"""Joining a Ray cluster, and the workers that its nodes have room for."""

import logging
import math
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import ray
from ray.exceptions import AuthenticationError

from ehnet.errors import InferenceError, InputError, describe

CORES_A_WORKER = 16
"""One worker's loop keeps about this many cores busy."""


class WorkerSlot(NamedTuple):
    """The part of a node that one worker gets."""

    node: str
    number: int
    machine: str
    is_here: bool
    cores: float
    gpus: float


@contextmanager
def joined(address: str) -> Iterator[None]:
    if address != "auto":
        if not (parts := re.fullmatch(r"\[?([\w.:-]+?)\]?:(\d{1,5})", address)):
            raise InputError("--cluster takes the head node's HOST:PORT, or auto")
        try:
            # Ray itself would keep trying for many minutes.
            socket.create_connection((parts[1], int(parts[2])), timeout=5).close()
        except (OSError, OverflowError) as error:
            raise InferenceError(f"--cluster {address}: {describe(error)}") from None
    try:
        # Ray puts the working folder first on each worker's import path.
        with chdir(Path(__file__).parents[2]):
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except AuthenticationError as error:
        raise InputError(f"--cluster {address}: {error}") from None
    except (ConnectionError, RuntimeError) as error:
        hint = "this machine must have joined the cluster with `ray start`"
        raise InferenceError(f"--cluster {address}: {hint} ({error})") from None
    try:
        # Ray prints what happens to nodes, and standard output is for results.
        with redirect_stdout(sys.stderr):
            yield
    finally:
        ray.shutdown()


def find_slots(device: str) -> set[WorkerSlot]:
    """Returns at least one slot for each GPU or node, and one for every `CORES_A_WORKER` cores."""
    slots = set()
    for node in (node for node in ray.nodes() if node["Alive"]):
        cores = node["Resources"].get("CPU", 0)
        gpus = 0 if device == "cpu" else int(node["Resources"].get("GPU", 0))
        if cores and (gpus or not device.startswith("cuda")):
            count = (gpus or 1) * math.ceil(cores / (gpus or 1) / CORES_A_WORKER)
            machine = f"{node['NodeManagerAddress']}/{node['NodeID'][:6]}"
            is_here = node["NodeManagerHostname"] == socket.gethostname()
            slots |= {
                WorkerSlot(node["NodeID"], number, machine, is_here, cores / count, gpus / count)
                for number in range(count)
            }
    return slots
