"""The `crowdwatch bench` command."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from ehnet.errors import InputError
from pipeline.cli.options import Device, Model


def bench(
    target: Annotated[
        Path | None,
        typer.Argument(help="A cameras.yaml to size this machine for, or a clip to compare on."),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="compare, files, live, start or models. Repeatable.")
    ] = None,
    seconds: Annotated[float, typer.Option(min=0.5, help="How long each run is measured.")] = 8,
    model: Model = "fast",
    device: Device = "auto",
) -> int:
    """Measure speed beside the alternatives, or how many of your cameras this machine carries."""
    import ehnet
    from ehnet.engines import choose_device, usable_cores
    from pipeline.bench.capacity import capacity
    from pipeline.bench.suites import SUITES, Bench, compare
    from pipeline.config.loading import build_site, is_site_file, load_site
    from pipeline.runtime.embedded_redis import embedded_redis, find_server

    if unknown := set(only or ()) - SUITES.keys():
        raise InputError(f"--only takes {', '.join(SUITES)}, not {unknown.pop()}")
    if not find_server():
        raise InputError("the benchmark needs redis-server or valkey-server on the PATH")
    site = load_site(target) if target and is_site_file(str(target)) else None
    if site:
        model, device = site.model, site.device
    elif target:
        build_site({"cameras": {"clip": {"source": str(target)}}}, Path())
    with tempfile.TemporaryDirectory() as folder, embedded_redis() as url:
        model = _runnable(model, Path(folder))
        counter = ehnet.load(model, device, parallel=True)
        setting = Bench(model, choose_device(device), url, Path(folder), seconds, counter)
        print(f"{counter.engine.description}; {usable_cores()} cores")
        tables = [SUITES[name](setting) for name in only or SUITES]
        if target:
            tables = [capacity(setting, site) if site else compare(setting, target.resolve())]
        for table in tables:
            print()
            for line in table:
                print(line, flush=True)
    return 0


def _runnable(model: str, folder: Path) -> str:
    """A path that holds from any folder. Random weights time a preset that has no trained ones."""
    from ehnet.model.network import EHNet
    from ehnet.presets import PRESETS
    from ehnet.weights import locate

    try:
        return str(locate(model).resolve())
    except InputError:
        if model not in PRESETS:
            raise
    EHNet(PRESETS[model]).to_weights(0.5).save(folder / "untrained.safetensors")
    return str(folder / "untrained.safetensors")
