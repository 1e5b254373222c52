"""The `crowdwatch eval` command."""

import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import BodyClasses, Device, HeadClasses, Json, Model
from pipeline.cli.terminal import progress

log = logging.getLogger(__name__)


def eval(
    folder: Annotated[Path, typer.Argument(help="Pictures with labels.")],
    model: Model = "fast",
    device: Device = "auto",
    fp32: Annotated[bool, typer.Option("--fp32", help="Use plain PyTorch, not an engine.")] = False,
    nobody: Annotated[bool, typer.Option("--nobody", help="All pictures are empty.")] = False,
    heads: HeadClasses = None,
    bodies: BodyClasses = None,
    fold: Annotated[int, typer.Option(min=0, max=5, help="Only this fifth of them.")] = 0,
    draw: Annotated[Path, typer.Option(metavar="DIR", help="For the worst cases.")] = Path(
        "out/worst"
    ),
    worst: Annotated[int, typer.Option(min=0, help="How many of those to draw.")] = 5,
    as_json: Json = False,
) -> int:
    """Measure a model's counting and localisation error on labelled pictures."""
    import ehnet
    from ehnet.data.classes import Classes
    from ehnet.data.labels import read_examples, take_fold
    from ehnet.images import read_image
    from ehnet.training.metrics import score
    from pipeline.video.drawing import save_with_points

    classes = Classes(tuple(heads or ()), tuple(bodies or ()))
    examples = read_examples(folder, nobody=nobody, classes=classes)
    examples = take_fold(examples, fold) if fold else examples
    counter = ehnet.load(model, device, fp32=fp32)
    log.info("counting on %s", counter.engine.description)
    found = []
    with progress("counting") as show:
        for example in examples:
            found.append(counter(example.image).points)
            show(len(found) / len(examples), "")
    scores = score(found, [example.points for example in examples])
    cases = sorted(
        zip(examples, found, strict=True), key=lambda c: -abs(len(c[1]) - len(c[0].points))
    )
    for rank, (example, points) in enumerate(cases[:worst], 1):
        title = f"found {len(points)} (dots), labelled {len(example.points)} (rings)"
        path = draw / f"worst-{rank}-{example.image.stem}.jpg"
        save_with_points(read_image(example.image), points, title, path, example.points)
        log.info("%s: %s", path, title)
    print(json.dumps(asdict(scores)) if as_json else scores.table())
    return 0
