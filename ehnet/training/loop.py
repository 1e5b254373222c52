"""The training run: a time budget, validation and checkpoints."""

import ctypes
import logging
import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from ehnet.data.crops import Crop, Crops
from ehnet.engines.reference import ReferenceEngine
from ehnet.errors import InputError
from ehnet.files import replacing
from ehnet.model.network import EHNet
from ehnet.training.calibration import calibrate
from ehnet.training.learner import Learner
from ehnet.training.recipe import Recipe
from ehnet.training.split import Split
from ehnet.weights import Weights

log = logging.getLogger(__name__)

STATE_FILE, WEIGHTS_FILE = "state.pt", "weights.safetensors"
FINAL_CROPS_FROM = 2 / 3
CHECKPOINT_S = 300
LONGEST_STEP_S = 60


def fit(
    network: EHNet,
    threshold: float,
    recipe: Recipe,
    crops: Crops,
    splits: list[Split],
    out: Path,
    device: torch.device,
    on_step: Callable[[float, float], None],
) -> Weights:
    """Train until the recipe's budget is spent, going on from `out`'s checkpoint if it has one.

    `on_step` gets the progress from 0 to 1 and the loss. The result is the moving average of the
    weights at the end; validation, if there is enough, revises `threshold` and nothing else.
    """
    _keep_freed_memory()
    learner = Learner(network, recipe, device)
    state_path, spent_s = out / STATE_FILE, 0.0
    if state_path.exists():
        state = torch.load(state_path, device, weights_only=True)
        try:
            learner.restore(state)
        except (RuntimeError, ValueError):
            raise InputError(f"{state_path} is from another network or optimiser") from None
        spent_s = state["spent_s"]
        log.info("resuming at step %d, after %.1f minutes", learner.steps, spent_s / 60)

    def progress() -> float:
        return learner.steps / recipe.steps if recipe.steps else spent_s / 60 / recipe.minutes

    def checkpoint() -> Weights:
        with replacing(state_path) as partial:
            torch.save(learner.state() | {"spent_s": spent_s}, partial)
        weights = learner.averaged().to_weights(threshold, recipe.credit)
        chosen, summary = calibrate(ReferenceEngine(weights, str(device)), splits)
        log.info("step %d, %.1f min: %s", learner.steps, spent_s / 60, summary)
        weights = replace(weights, threshold=chosen)
        weights.save(out / WEIGHTS_FILE)
        return weights

    saved_s = spent_s
    for size, until in ((recipe.crop_px, FINAL_CROPS_FROM), (recipe.final_crop_px, 1)):
        count = max(2, round(recipe.batch * (recipe.crop_px / size) ** 2))
        batches = _batches(crops, size, count, (recipe.seed, learner.steps), device)
        while progress() < until:
            started = time.monotonic()
            loss = learner.step(next(batches), progress())
            spent_s += min(time.monotonic() - started, LONGEST_STEP_S)
            on_step(min(1, progress()), loss)
            if spent_s - saved_s > CHECKPOINT_S and progress() < 1:
                saved_s = spent_s
                checkpoint()
    return checkpoint()


def _keep_freed_memory() -> None:
    """Stop glibc returning each large tensor to the kernel, only to fault it in again next step."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(m_mmap_max, 0)
        ctypes.CDLL(None).mallopt(m_trim_threshold, 2**31 - 1)


class _Stream(IterableDataset[Crop]):
    def __init__(self, crops: Crops, size: int, seed: tuple[int, int]) -> None:
        self.crops, self.size, self.seed = crops, size, seed

    def __iter__(self) -> Iterator[Crop]:
        worker = get_worker_info()
        rng = np.random.default_rng((*self.seed, worker.id if worker else 0))
        while True:
            yield self.crops.draw(self.size, rng)


def _batches(
    crops: Crops, size: int, count: int, seed: tuple[int, int], device: torch.device
) -> Iterator[list[Crop]]:
    # On a CPU the network needs every core, and a loader beside it only stalls its threads.
    workers = max(1, torch.get_num_threads() - 2) if device.type == "cuda" else 0
    yield from DataLoader(_Stream(crops, size, seed), count, num_workers=workers, collate_fn=list)
