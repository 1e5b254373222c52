"""The `crowdwatch count` command."""

import logging
import math
import os
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple, TypeVar

import typer

from ehnet.errors import InputError, describe
from pipeline.cli.options import Device, Json, Model
from pipeline.cli.terminal import progress
from pipeline.config.source import redact
from pipeline.config.video_files import VIDEO_SUFFIXES

if TYPE_CHECKING:
    from ehnet.counter import Counter
    from pipeline.cli.count_rows import Row
    from pipeline.cli.count_videos import VideoOptions

log = logging.getLogger(__name__)

Value = TypeVar("Value")


class Input(NamedTuple):
    """A file to count, and the argument that named it or its folder."""

    file: str
    argument: str
    is_video: bool


Outcome = tuple["Row | str", float]
"""A row or the message of a failure, and how many of the files are done."""


def count(
    paths: Annotated[list[str], typer.Argument(help="Images and videos, or folders of them.")],
    as_json: Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    fps: Annotated[
        str, typer.Option(metavar="N", help="Frames to count in each second of video, or all.")
    ] = "5",
    start: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When the video began, such as '2026-12-31 22:40'."),
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="Such as Europe/Berlin. By default, this machine's."),
    ] = None,
    recorded_fps: Annotated[
        str | None, typer.Option(metavar="N", help="The frame rate of bare .264 and .265 files.")
    ] = None,
    draw: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each image here with its points.")
    ] = None,
    model: Model = "fast",
    device: Device = "auto",
) -> int:
    """Count the people in images, and in each analysed frame of videos."""
    import ehnet
    from pipeline.cli.count_images import drawing_paths
    from pipeline.cli.count_rows import print_json, print_text, start_csv
    from pipeline.config.local_time import parse_time, parse_timezone

    if as_json and as_csv:
        raise InputError("give --json or --csv, and not both")
    about_videos = (
        "all" if fps.lower() == "all" else _option("--fps", fps, _rate) or 5,
        _option("--start", start, parse_time),
        _option("--timezone", timezone, parse_timezone),
        _option("--recorded-fps", recorded_fps, _rate),
    )
    found = [_inputs(path) for path in paths]
    inputs, status = [each for some in found for each in some], int(not all(found))
    images = [each.file for each in inputs if not each.is_video]
    counter = ehnet.load(model, device, parallel=len(inputs) > 1 or not images)
    log.info("counting on %s", counter.engine.description)
    if draw and len(images) < len(inputs):
        log.warning("--draw is for images; `crowdwatch run VIDEO` draws on a video")
    drawings = drawing_paths(images, draw) if draw else {}
    print_row = start_csv() if as_csv else print_json if as_json else print_text
    done = 0
    with progress("counting") as show:
        for is_video, group in groupby(inputs, lambda each: each.is_video):
            run = list(group)
            if is_video:
                from pipeline.cli.count_videos import VideoOptions

                outcomes = _count_videos(run, counter, VideoOptions(*about_videos))
            else:
                outcomes = _count_images(run, counter, drawings)
            for outcome, files in outcomes:
                if isinstance(outcome, str):
                    log.error("%s", outcome)
                    status = 1
                else:
                    print_row(outcome)
                show((done + files) / len(inputs), "")
            done += len(run)
    return status


def _count_images(
    inputs: list[Input], counter: "Counter", drawings: dict[str, Path]
) -> Iterator[Outcome]:
    from pipeline.cli.count_images import count_images
    from pipeline.cli.count_rows import Row

    answers = count_images((each.file for each in inputs), counter, drawings)
    for done, (file, answer) in enumerate(answers, 1):
        try:
            heads = answer.result()
            yield Row(file, heads.count, heads.points, heads.scores), done
        except InputError as error:
            yield str(error), done
        except OSError as error:
            yield f"{drawings[file].parent}: {describe(error)}", done


def _count_videos(
    inputs: list[Input], counter: "Counter", options: "VideoOptions"
) -> Iterator[Outcome]:
    from ehnet.engines import usable_cores
    from pipeline.cli.count_videos import count_frames, segment_starts
    from pipeline.inference.model import ModelSpec
    from pipeline.library.video import VideoCounter

    folders = {each.argument for each in inputs if each.argument != each.file}
    starts = {folder: segment_starts(folder, options) for folder in folders}
    with closing(VideoCounter(ModelSpec(counter, "auto", usable_cores()))) as videos:
        for done, (file, argument, _) in enumerate(inputs):
            start = (
                starts[argument].get(Path(file).resolve()) if file != argument else options.start
            )
            try:
                for row in count_frames(file, start, options, videos):
                    yield row, done + min(1, (row.pts or 0) / (videos.duration_s or math.inf))
            except InputError as error:
                yield str(error), done + 1


def _inputs(path: str) -> list[Input]:
    """Returns the files that an argument stands for. If there are none, it logs why."""
    from ehnet.images import SUFFIXES, list_files

    if "://" in path:
        log.error("%s: this is a live camera, which needs `crowdwatch run`", redact(path))
        return []
    files = [path]
    if os.path.isdir(path):
        below = list_files(Path(path), SUFFIXES | VIDEO_SUFFIXES)
        files = [os.path.join(path, file.relative_to(path)) for file in below]
    if not files:
        log.error("%s: no images or videos in this folder", path)
    return [Input(file, path, _is_video(file)) for file in files]


def _is_video(file: str) -> bool:
    """A file whose suffix does not tell is a video unless it is an image."""
    from ehnet.images import SUFFIXES, image_size

    suffix = Path(file).suffix.lower()
    if suffix in SUFFIXES or not os.path.isfile(file):
        return False
    if suffix not in VIDEO_SUFFIXES:
        with suppress(InputError):
            return not image_size(file)
    return True


def _option(name: str, text: str | None, parse: Callable[[str], Value]) -> Value | None:
    try:
        return None if text is None else parse(text)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def _rate(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise ValueError("must be a number above 0")
