"""The `crowdwatch init` command."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from ehnet.errors import InputError


def init(
    config: Annotated[Path, typer.Argument(help="The file to write, or its folder.")] = Path(),
) -> int:
    """Write a commented cameras.yaml to start from."""
    from pipeline.config.loading import is_site_file

    path = config if is_site_file(str(config)) else config / "cameras.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(files("pipeline.config").joinpath("starter.yaml").read_bytes())
    except FileExistsError:
        raise InputError(f"{path} exists already, and is left as it is") from None
    print(path)
    return 0
