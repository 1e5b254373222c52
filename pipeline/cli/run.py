"""The `crowdwatch run` command."""

import logging
import tempfile
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import Duration, RedisOverride

log = logging.getLogger(__name__)


def run(
    target: Annotated[
        str, typer.Argument(help="A cameras.yaml, a video file or a camera's address.")
    ],
    duration: Duration = None,
    redis: RedisOverride = None,
    cluster: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Count on a Ray cluster: its head's HOST:PORT, or auto."
        ),
    ] = None,
) -> int:
    """Count people on cameras or in files, publish the counts and raise alerts."""
    from pipeline.cli.serving import serve
    from pipeline.config.loading import build_site, is_site_file
    from pipeline.config.services import EMBEDDED
    from pipeline.library.runner import Runner

    if is_site_file(target):
        return serve(Runner(target, redis=redis, cluster=cluster), duration)
    with tempfile.TemporaryDirectory(prefix="crowdwatch-") as state:
        overlay = unused_overlay("camera")
        cameras = {"camera": {"source": target, "overlay": overlay}}
        site = build_site({"redis": EMBEDDED, "state_dir": state, "cameras": cameras}, Path())
        log.info("this is a trial; the overlay goes to %s", overlay.parent.resolve())
        return serve(Runner(site, redis=redis, cluster=cluster), duration)


def unused_overlay(name: str) -> Path:
    """Returns a path in `out/` that is free, so that a trial overwrites nothing."""
    paths = (Path("out", f"{name}-{n}.mp4" if n > 1 else f"{name}.mp4") for n in count(1))
    return next(path for path in paths if not path.exists())
