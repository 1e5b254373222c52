"""The `crowdwatch check` command."""

import logging
from typing import TYPE_CHECKING, Annotated

import typer

from ehnet.errors import InputError, describe
from pipeline.cli.options import Config

if TYPE_CHECKING:
    from pipeline.config.site import Site

log = logging.getLogger(__name__)


def check(
    config: Config,
    probe: Annotated[
        bool,
        typer.Option("--probe", help="Also try each camera and server, and show the geometry."),
    ] = False,
) -> int:
    """Validate a cameras.yaml. Without --probe this connects to nothing."""
    from ehnet.weights import load_weights
    from pipeline.config.loading import load_site

    site = load_site(config)
    with site.origin.blaming("model"):
        load_weights(site.model)
    zones = sum(len(camera.zones) for camera in site.cameras.values())
    rules = sum(len(camera.rules) for camera in site.cameras.values())
    print(f"{config} is valid. Cameras: {len(site.cameras)}, zones: {zones}, alert rules: {rules}.")
    return max(_probe_redis(site), _probe_mqtt(site), _probe_cameras(site)) if probe else 0


def _probe_redis(site: "Site") -> int:
    from pipeline.config.services import EMBEDDED
    from pipeline.config.source import redact
    from pipeline.sinks.redis_probe import find_obstacle

    if site.redis != EMBEDDED:
        if obstacle := find_obstacle(site):
            log.error("%s", site.origin.explain(("redis",), f"{redact(site.redis)}: {obstacle}"))
            return 1
        print(f"redis: {redact(site.redis)} answers")
    return 0


def _probe_mqtt(site: "Site") -> int:
    from pipeline.sinks.mqtt_connection import MqttConnection

    if site.mqtt:
        shown = site.mqtt.address.shown
        try:
            MqttConnection(site.mqtt, "").close()
        except OSError as error:
            log.error("%s", site.origin.explain(("mqtt", "url"), f"{shown}: {describe(error)}"))
            return 1
        print(f"mqtt: {shown} answers")
    return 0


def _probe_cameras(site: "Site") -> int:
    from concurrent.futures import ThreadPoolExecutor

    from ehnet.engines import choose_device
    from pipeline.analysis.layout import lay_out
    from pipeline.capture.probe import offered_streams, probe
    from pipeline.runtime.survey import survey

    with site.origin.blaming("device"):
        print(f"device: {choose_device(site.device)}")
    status = 0
    with ThreadPoolExecutor(8) as pool:
        sizes = dict(
            zip(site.cameras, pool.map(probe, site.cameras, site.cameras.values()), strict=True)
        )
    reached = [name for name, size in sizes.items() if not isinstance(size, str)]
    fits = survey(site, reached) if reached else {}
    for (name, camera), size in zip(site.cameras.items(), sizes.values(), strict=True):
        for stream in offered_streams(camera):
            print(f"{name} offers {stream}")
        if isinstance(size, str):
            cause = f"{camera.source.shown}: {size}"
            log.error("%s", site.origin.explain(("cameras", name, "source"), cause))
            status = max(status, 1)
            continue
        orientation, sentences = fits[name]
        print(f"{name}: {size[0]}x{size[1]}")
        try:
            for line in lay_out(site, name, size, orientation).describe():
                print(f"  {line}")
        except InputError as error:
            log.error("%s", error)
            status = 2
        for sentence in sentences:
            print(f"  {sentence}")
    return status
