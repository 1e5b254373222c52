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
    from pipeline.tuning.scoring import compare
    from pipeline.tuning.stills import views_of
    from pipeline.video.drawing import save_with_points

    classes = Classes(tuple(heads or ()), tuple(bodies or ()))
    examples = read_examples(folder, nobody=nobody, classes=classes)
    examples = take_fold(examples, fold) if fold else examples
    counter = ehnet.load(model, device, fp32=fp32)
    log.info("counting on %s", counter.engine.description)
    cases = []
    with progress("counting") as show:
        for example, view in zip(examples, views_of(examples), strict=True):
            cases.append((example.image, compare(lambda p: counter(p).points, example, view)))
            show(len(cases) / len(examples), "")
    scores = score([case.found for _, case in cases], [case.labelled for _, case in cases])
    cases.sort(key=lambda each: -abs(each[1].error))
    for rank, (image, (found, labelled)) in enumerate(cases[:worst], 1):
        title = f"found {len(found)} (dots), labelled {len(labelled)} (rings)"
        path = draw / f"worst-{rank}-{image.stem}.jpg"
        save_with_points(read_image(image), found, title, path, labelled)
        log.info("%s: %s", path, title)
    print(json.dumps(asdict(scores)) if as_json else scores.table())
    return 0
