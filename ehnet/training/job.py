"""A whole training job: read the data, fit, quantise, save."""

import logging
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

from ehnet.data.crops import Crops
from ehnet.engines import choose_device
from ehnet.engines.reference import ReferenceEngine
from ehnet.errors import InputError
from ehnet.model.network import EHNet
from ehnet.training.calibration import calibrate
from ehnet.training.loop import STATE_FILE, WEIGHTS_FILE, fit
from ehnet.training.pretrained import load_imagenet
from ehnet.training.recipe import Recipe
from ehnet.training.split import Split, pool_crops, split_dataset
from ehnet.weights import Weights, load_weights

log = logging.getLogger(__name__)

CALIBRATION_CROPS, CALIBRATION_PX = 200, 384
USUAL_THRESHOLD = 0.4


def train(
    recipe: Recipe,
    data: Path,
    out: Path,
    *,
    start: str | None = None,
    resume: bool = False,
    device: str = "auto",
    int8: bool = True,
    on_step: Callable[[float, float], None] = lambda progress, loss: None,
) -> Path:
    """Returns the weights file. `start` is a preset or file to go on from, in place of ImageNet."""
    if resume and not (out / STATE_FILE).exists():
        raise InputError(f"{out} holds no run to resume")
    if not resume and any((out / name).exists() for name in (STATE_FILE, WEIGHTS_FILE)):
        raise InputError(f"{out} already holds a run: add --resume, or give another --out")
    if int8 and not find_spec("nncf"):
        raise InputError("training needs the `train` extra: pip install '.[train]'")
    device = choose_device(device)
    splits = [split_dataset(dataset, data) for dataset in recipe.data]
    if recipe.sizes and all(np.isnan(e.heads[:, 2]).all() for s in splits for e in s.training):
        raise InputError("`sizes: true` needs some labels that give the size of a head")
    crops = pool_crops(splits, recipe)
    torch.manual_seed(recipe.seed)
    if start:
        earlier = load_weights(start)
        network, threshold = EHNet.from_weights(earlier), earlier.threshold
        recipe = replace(recipe, credit=recipe.credit or f"Fine-tuned. {earlier.credit}")
    else:
        network, threshold = EHNet(recipe.architecture), USUAL_THRESHOLD
        if not resume and recipe.imagenet != "none":
            samples = torch.tensor(np.stack(_sample(crops, 8, 192)))
            load_imagenet(network.encoder, recipe.imagenet or network.architecture.encoder, samples)
    if recipe.sizes:
        network = network.with_size_output()
    out.mkdir(parents=True, exist_ok=True)
    log.info("training on %s", device)
    weights = fit(network, threshold, recipe, crops, splits, out, torch.device(device), on_step)
    if int8:
        with_int8(weights, crops, splits).save(out / WEIGHTS_FILE)
    return out / WEIGHTS_FILE


def with_int8(weights: Weights, crops: Crops, splits: list[Split]) -> Weights:
    """Adds the CPU engine's model, with the threshold at which it counts as fp32 does."""
    from ehnet.engines.cpu import CpuEngine
    from ehnet.engines.quantise import quantise

    int8 = quantise(weights, _sample(crops, CALIBRATION_CROPS, CALIBRATION_PX))
    engine = CpuEngine(replace(weights, int8=int8))
    threshold, _, summary = calibrate(engine, splits, like=ReferenceEngine(weights))
    log.info("int8, against fp32: %s", summary)
    return replace(weights, int8=replace(int8, threshold=threshold))


def _sample(crops: Crops, count: int, size: int) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [crops.draw(size, rng).picture for _ in range(count)]
