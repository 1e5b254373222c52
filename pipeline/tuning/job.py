"""The process that carries out a fine-tuning run. Each line that it prints is a `Progress`."""

import sys
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import ehnet
from ehnet.data.classes import Classes
from ehnet.data.example import Example
from ehnet.data.labels import read_examples
from ehnet.errors import InputError, describe
from ehnet.training.job import train
from ehnet.training.recipe import fine_tuning_recipe
from pipeline.tuning.runs import Errors, Outcome, Run, weights_in
from pipeline.tuning.scoring import Comparison, compare
from pipeline.tuning.stills import views_of
from pipeline.tuning.training_set import write_training_set
from pipeline.tuning.tuner import Progress, Stage

DEVICE = "cpu"
"""A GPU has no priorities, so training on one would slow the counting or take its memory."""


def fine_tune(folder: Path, labels: Path) -> None:
    run = Run.read(folder)
    held = [name for names in run.held_out.values() for name in names]
    examples = _read(labels, [*run.training, *held])
    held_out = {name: examples[name] for name in held}
    before = _compare(run.start, held_out, "before")
    with TemporaryDirectory(dir=folder) as scratch:
        (stills := Path(scratch, "stills")).mkdir()
        write_training_set([examples[name] for name in run.training], stills)
        recipe = replace(fine_tuning_recipe(stills, Classes()), steps=run.steps)
        _report("training", 0)
        weights = train(
            recipe,
            stills,
            Path(scratch, "out"),
            start=run.start,
            device=DEVICE,
            on_step=lambda share, _: _report("training" if share < 1 else "quantising", share % 1),
        )
        weights.replace(weights_in(folder))
    after = _compare(str(weights_in(folder)), held_out, "after")

    def errors(names: list[str]) -> Errors:
        old, new = (np.mean([abs(each[name].error) for name in names]) for each in (before, after))
        people = sum(len(before[name].labelled) for name in names)
        return Errors(stills=len(names), people=people, before=float(old), after=float(new))

    cameras = {camera: errors(names) for camera, names in run.held_out.items()}
    run.outcome = Outcome(overall=errors(held), cameras=cameras)
    run.write(folder)


def _read(labels: Path, names: list[str]) -> dict[str, Example]:
    cameras = {Path(name).parts[0] for name in names}
    examples = (example for camera in cameras for example in read_examples(labels / camera))
    found = {str(example.image.relative_to(labels)): example for example in examples}
    if not found.keys() >= set(names):
        raise InputError("a still was deleted meanwhile")
    return found


def _compare(model: str, examples: dict[str, Example], stage: Stage) -> dict[str, Comparison]:
    _report(stage, 0)
    counter, comparisons = ehnet.load(model, DEVICE), {}
    for (name, example), view in zip(examples.items(), views_of([*examples.values()]), strict=True):
        comparisons[name] = compare(lambda picture: counter(picture).points, example, view)
        _report(stage, len(comparisons) / len(examples))
    return comparisons


def _report(stage: Stage, share: float, error: str | None = None) -> None:
    print(Progress(stage=stage, share=share, error=error).model_dump_json(), flush=True)


if __name__ == "__main__":
    try:
        fine_tune(Path(sys.argv[1]), Path(sys.argv[2]))
    except (InputError, OSError) as failure:
        _report("failed", 0, describe(failure))
        sys.exit(1)
