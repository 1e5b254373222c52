"""The `crowdwatch ablate` command."""

from dataclasses import replace
from pathlib import Path
from statistics import mean
from typing import Annotated

import typer

from pipeline.cli.options import Data, Device


def ablate(
    recipe: Annotated[Path, typer.Argument(help="The recipe that every variant starts from.")],
    steps: Annotated[int, typer.Option(min=1, help="The budget of each run.")] = 2000,
    seeds: Annotated[int, typer.Option(min=1, help="Runs of each variant.")] = 2,
    data: Data = Path("data"),
    device: Device = "auto",
) -> int:
    """Train the paper's ablations at an equal budget, and print their validation scores."""
    from ehnet.training.ablation import run_ablations
    from ehnet.training.recipe import load_recipe

    settings = replace(load_recipe(recipe), steps=steps)
    print("| Variant | MAE | Spread | RMSE | F1 at 8 px | Spread |\n|---|---|---|---|---|---|")
    for name, runs in run_ablations(settings, data, seeds, device):
        maes, f1s = [run.mae for run in runs], [run.f1(8) for run in runs]
        cells = [mean(maes), max(maes) - min(maes), mean(run.rmse for run in runs)]
        cells += [mean(f1s), max(f1s) - min(f1s)]
        print(f"| {name} | {' | '.join(f'{cell:.1f}' for cell in cells)} |", flush=True)
    return 0
