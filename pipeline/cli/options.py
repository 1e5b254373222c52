"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Model = Annotated[str, typer.Option(help="A preset or a .safetensors file.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Data = Annotated[Path, typer.Option(help="The folder in which a recipe's data paths start.")]
HeadClasses = Annotated[
    list[str] | None, typer.Option(metavar="CLASS", help="A class whose boxes are round heads.")
]
BodyClasses = Annotated[
    list[str] | None, typer.Option(metavar="CLASS", help="A class whose boxes are round bodies.")
]
Redis = Annotated[str, typer.Option(metavar="URL", help="The Redis that the site publishes to.")]
Note = Annotated[str, typer.Option(help="Kept with the alert.")]
Prefix = Annotated[str, typer.Option(help="The `prefix` in the site's cameras.yaml.")]
RedisOverride = Annotated[
    str | None, typer.Option(metavar="URL", help="Publish to this Redis instead.")
]
Duration = Annotated[
    float | None, typer.Option(min=0, metavar="SECONDS", help="Stop after this much wall time.")
]
Config = Annotated[Path, typer.Argument(help="A cameras.yaml.")]
