"""The paper's Tables IV to VI: each variant trained for the same number of steps."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import ehnet
from ehnet.training.job import train
from ehnet.training.metrics import Scores, score
from ehnet.training.recipe import Recipe
from ehnet.training.split import split_dataset

VARIANTS: dict[str, dict[str, Any]] = {
    "EHNet": {},
    "neither SPAM nor AFAM": {"spam": (), "aggregator": "conv"},
    "no SPAM": {"spam": ()},
    "no AFAM (Conv)": {"aggregator": "conv"},
    "ELAN for AFAM": {"aggregator": "elan"},
    "CSPLayer for AFAM": {"aggregator": "csp"},
    "SPAM: convolution": {"spam": ("convolution",)},
    "SPAM: convolution, transformer": {"spam": ("transformer", "convolution")},
    "SPAM: convolution, codebook": {"spam": ("convolution", "codebook")},
}


def run_ablations(
    recipe: Recipe, data: Path, seeds: int, device: str
) -> Iterator[tuple[str, list[Scores]]]:
    """Each variant's scores on the recipe's validation pictures, one for each seed."""
    examples = [e for dataset in recipe.data for e in split_dataset(dataset, data).validation]
    for name, changes in VARIANTS.items():
        results = []
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as out:
                variant = replace(recipe, seed=seed, **changes)
                weights = train(variant, data, Path(out), device=device, int8=False)
                counter = ehnet.load(weights, device, fp32=True)
            found = [counter(example.image).points for example in examples]
            results.append(score(found, [example.points for example in examples]))
        yield name, results
