"""The training run: a time budget, validation and checkpoints."""

import ctypes
import logging
import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from ehnet.data.crop import Crop
from ehnet.data.crops import Crops
from ehnet.engines import self_check, usable_cores
from ehnet.engines.reference import ReferenceEngine
from ehnet.errors import InputError
from ehnet.files import replacing
from ehnet.model.network import EHNet
from ehnet.training.calibration import calibrate
from ehnet.training.learner import FIXED_NORMS_FROM, Learner
from ehnet.training.recipe import Recipe
from ehnet.training.split import Split
from ehnet.weights import Weights

log = logging.getLogger(__name__)

STATE_FILE, WEIGHTS_FILE = "state.pt", "weights.safetensors"
FINAL_CROPS_FROM = 2 / 3
CHECKPOINT_S, VALIDATE_S = 300, 900
FEWEST_STEPS = 20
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
    weights. Validation, if there is enough, chooses among the last checkpoints and revises
    `threshold`; otherwise the weights are those at the end.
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

    def save_state() -> None:
        with replacing(state_path) as partial:
            torch.save(learner.state() | {"spent_s": spent_s}, partial)

    def validate() -> tuple[float, Weights]:
        weights = learner.averaged().to_weights(threshold, recipe.credit)
        chosen = calibrate(ReferenceEngine(weights, str(device)), splits)
        log.info("step %d, %.1f min: %s", learner.steps, spent_s / 60, chosen.summary)
        answer = self_check.expected_answer(weights)
        weights = replace(weights, threshold=chosen.threshold, self_check=answer)
        weights.save(out / WEIGHTS_FILE)
        return chosen.error, weights

    finalists = []
    saved_s = validated_s = spent_s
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
                save_state()
                if progress() >= FIXED_NORMS_FROM:
                    finalists.append(validate())
                elif spent_s - validated_s > VALIDATE_S:
                    validated_s = spent_s
                    validate()
    save_state()
    if learner.steps < FEWEST_STEPS and not recipe.steps:
        raise InputError(
            f"training managed only {learner.steps} of the {FEWEST_STEPS} steps that it needs at "
            f"least, so there are no weights. Each step took {spent_s / learner.steps:.1f} s; "
            "add --resume and give it more --minutes"
        )
    weights = min([validate(), *finalists], key=lambda finalist: finalist[0])[1]
    weights.save(out / WEIGHTS_FILE)
    return weights


def _keep_freed_memory() -> None:
    """Stop glibc returning each large tensor to the kernel, only to fault it in again next step."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_max = -1, -4
        ctypes.CDLL(None).mallopt(m_mmap_max, 0)
        ctypes.CDLL(None).mallopt(m_trim_threshold, 2**31 - 1)


class _Stream(IterableDataset[Crop]):
    """Crops of one size without end, seeded differently in each loader process."""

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
    # On a CPU, a loader gets only the cores that the network leaves, or it would stall its threads.
    cores = usable_cores()
    workers = max(1, cores - 2) if device.type == "cuda" else int(cores > torch.get_num_threads())
    yield from DataLoader(
        _Stream(crops, size, seed),
        count,
        num_workers=workers,
        collate_fn=list,
        # Forked workers share the pictures. Python 3.14's default would copy them all into each.
        multiprocessing_context="fork" if workers else None,
        worker_init_fn=lambda _: cv2.setNumThreads(0),
    )
