"""The `crowdwatch count` command."""

import json
import logging
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ehnet.errors import InputError, describe
from pipeline.cli.options import Device, Json, Model
from pipeline.cli.terminal import printable, progress

if TYPE_CHECKING:
    from ehnet.counter import Heads

log = logging.getLogger(__name__)


def count(
    paths: Annotated[list[str], typer.Argument(help="Images, or folders of them.")],
    as_json: Json = False,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each image here with its points.")
    ] = None,
    model: Model = "fast",
    device: Device = "auto",
) -> int:
    """Count the people in images."""
    from concurrent.futures import Future, ThreadPoolExecutor

    import ehnet
    from ehnet.images import list_images, read_image

    files, status = [], 0
    for path in paths:
        found = [path]
        if os.path.isdir(path):
            found = [
                os.path.join(path, image.relative_to(path)) for image in list_images(Path(path))
            ]
        if not found:
            log.error("%s: no images in this folder", path)
            status = 1
        files += found
    counter = ehnet.load(model, device, parallel=len(files) > 1)
    log.info("counting on %s", counter.engine.description)
    drawings = _drawing_paths(files, draw) if draw else {}

    def look(file: str) -> "Heads":
        picture = read_image(file)
        heads = counter(picture)
        if file in drawings:
            from pipeline.video.drawing import save_with_points

            save_with_points(picture, heads.points, f"{heads.count} people", drawings[file])
        return heads

    def in_order(pool: ThreadPoolExecutor) -> Iterator[tuple[str, "Future[Heads]"]]:
        ahead: deque[tuple[str, Future[Heads]]] = deque()
        for file in files:
            ahead.append((file, pool.submit(look, file)))
            if len(ahead) > 2 * counter.concurrency:
                yield ahead.popleft()
        yield from ahead

    with ThreadPoolExecutor(counter.concurrency) as pool, progress("counting") as show:
        for done, (file, answer) in enumerate(in_order(pool), 1):
            try:
                heads = answer.result()
            except (InputError, OSError) as error:
                log.error(
                    "%s", error if isinstance(error, InputError) else f"{draw}: {describe(error)}"
                )
                status = 1
                continue
            print(
                _as_json(file, heads) if as_json else f"{heads.count}\t{printable(file)}",
                flush=True,
            )
            show(done / len(files), "")
    return status


def _as_json(file: str, heads: "Heads") -> str:
    import numpy as np

    rows = np.column_stack(
        [heads.points.astype(float).round(1), heads.scores.astype(float).round(3)]
    )
    return json.dumps({"file": file, "count": heads.count, "points": rows.tolist()})


def _drawing_paths(files: list[str], folder: Path) -> dict[str, Path]:
    """Named like the images, but never one of them, and never the same twice."""
    taken, paths = {str(Path(file).resolve()).casefold() for file in files}, {}
    for file in files:
        path, copies = folder / f"{Path(file).stem}.jpg", 1
        while str(path.resolve()).casefold() in taken:
            copies += 1
            path = folder / f"{Path(file).stem}-{copies}.jpg"
        taken.add(str(path.resolve()).casefold())
        paths[file] = path
    return paths
