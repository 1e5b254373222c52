"""The `crowdwatch` command. Each module imports what it needs only when it runs."""

import io
import logging
import os
import sys
from typing import Annotated

import typer

from ehnet.errors import InferenceError, InputError, describe
from pipeline.cli import (
    ablate,
    accept_view,
    acknowledge,
    bench,
    check,
    count,
    demo,
    evaluate,
    export,
    init,
    occupancy,
    report,
    run,
    train,
    watch,
)
from pipeline.cli.terminal import set_up_logging
from pipeline.config.source import redact

app = typer.Typer(
    help="Counts crowds on camera and warns when they get dangerous.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    *(demo.demo, init.init, check.check, run.run, count.count),
    *(watch.watch, acknowledge.acknowledge, accept_view.accept_view),
    *(occupancy.occupancy, report.report),
    *(train.train, evaluate.eval, ablate.ablate, export.export, bench.bench),
):
    app.command()(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib import metadata

        print(f"crowdwatch {metadata.version('crowdwatch')}")
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    """Takes the options that come before a command."""


def main() -> None:
    # Frames are already worked on side by side, and OpenCV's own threads would only compete.
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    set_up_logging()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger(__name__)
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], "crowdwatch", standalone_mode=False))
    except InputError as error:
        log.error("%s", error)
        sys.exit(2)
    except InferenceError as error:
        log.error("%s", error)
        sys.exit(1)
    except OSError as error:
        log.error("%s%s", f"{error.filename}: " if error.filename else "", describe(error))
        sys.exit(1)
    except Exception as error:
        if not hasattr(error, "format_message"):
            raise
        # A usage error repeats the argument, which may be an address with a password.
        log.error("%s See --help.", redact(error.format_message()))
        sys.exit(2)
