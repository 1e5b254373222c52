"""The `crowdwatch demo` command."""

import logging
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from pipeline.cli.options import Duration, RedisOverride
from pipeline.cli.run import unused_overlay
from pipeline.cli.terminal import progress

log = logging.getLogger(__name__)


def demo(
    duration: Duration = None,
    redis: RedisOverride = None,
    port: Annotated[int, typer.Option(help="The dashboard's port; 0 takes a free one.")] = 0,
) -> int:
    """Run the whole system on a simulated crowd that builds up and disperses."""
    from ruamel.yaml import YAML

    from pipeline.cli.serving import serve
    from pipeline.config.services import EMBEDDED, redis_option
    from pipeline.library.runner import Runner
    from pipeline.simulation import demo as scene
    from pipeline.simulation.clip import write_clip
    from pipeline.simulation.painter import Painter

    redis = redis_option(redis) if redis else None
    log.info("this crowd is simulated; the decoder, model, Redis and alerts are the real ones")
    with tempfile.TemporaryDirectory(prefix="crowdwatch-") as folder:
        clip, config = Path(folder, "simulated.mp4"), Path(folder, "cameras.yaml")
        seconds = min(scene.SECONDS, (duration or scene.SECONDS) + 1)
        with progress("drawing the crowd") as show:
            painter = Painter(scene.CAMERA, seed=1)
            write_clip(clip, painter, scene.crowd().at, seconds, scene.RATE, lambda s: show(s, ""))
        overlay = unused_overlay("demo").resolve()
        camera = {"source": clip.name, "overlay": str(overlay), **scene.camera_settings()}
        settings = {"redis": EMBEDDED, "web": {"port": port}, "cameras": {"simulated": camera}}
        YAML(typ="safe", pure=True).dump(settings, config)
        log.info("the overlay goes to %s", overlay)
        return serve(Runner(config, redis=redis), duration)
