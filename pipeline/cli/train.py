"""The `crowdwatch train` command."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ehnet.errors import InputError
from pipeline.cli.options import BodyClasses, Data, Device, HeadClasses
from pipeline.cli.terminal import progress


def train(
    recipe: Annotated[
        Path, typer.Argument(help="A recipe from configs/ or, with --from, a folder of labels.")
    ],
    data: Data = Path("data"),
    out: Annotated[Path | None, typer.Option(help="Default: runs/ and the recipe's name.")] = None,
    minutes: Annotated[float | None, typer.Option(help="The time budget, in all.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="A budget in steps instead.")] = None,
    start: Annotated[
        str | None, typer.Option("--from", help="Go on from this preset or weights file.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")] = False,
    heads: HeadClasses = None,
    bodies: BodyClasses = None,
    device: Device = "auto",
) -> int:
    """Train a model, or fine-tune one on your own labelled pictures."""
    from ehnet.data.classes import Classes
    from ehnet.training import job
    from ehnet.training.recipe import fine_tuning_recipe, load_recipe
    from pipeline.tuning.training_set import prepared

    if recipe.is_dir() and not start:
        raise InputError(f"{recipe} is a folder: add --from fast to fine-tune on it")
    if (heads or bodies) and not recipe.is_dir():
        raise InputError("with a recipe, give `heads` and `bodies` under each entry of its `data`")
    classes = Classes(tuple(heads or ()), tuple(bodies or ()))
    with ExitStack() as stack:
        if recipe.is_dir():
            settings = fine_tuning_recipe(*stack.enter_context(prepared(recipe, classes)))
        else:
            settings = load_recipe(recipe)
        settings = settings if minutes is None else replace(settings, minutes=minutes)
        settings = replace(settings, steps=steps or settings.steps)
        show = stack.enter_context(progress("training"))
        weights = job.train(
            settings,
            data,
            out or Path("runs", recipe.resolve().stem),
            start=start,
            resume=resume,
            device=device,
            on_step=lambda share, loss: show(share, f"loss {loss:.1f}"),
        )
    print(weights)
    return 0
