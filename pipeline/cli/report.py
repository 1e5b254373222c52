"""The `crowdwatch report` command."""

import logging
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from ehnet.errors import InputError
from pipeline.cli.options import Config

log = logging.getLogger(__name__)

TIME_HELP = "Such as 2027-01-02T18:00, in local time unless it ends in Z or an offset."


def report(
    config: Config,
    start: Annotated[str | None, typer.Option("--from", help=TIME_HELP)] = None,
    end: Annotated[
        str | None, typer.Option("--to", help="Likewise. Default: all there is.")
    ] = None,
    camera: Annotated[str | None, typer.Option(help="Only this camera, or this group.")] = None,
    step: Annotated[int | None, typer.Option(min=1, help="Seconds a row.")] = None,
    chart: Annotated[Path | None, typer.Option(help="Also draw a .png, .svg or .pdf.")] = None,
) -> int:
    """Print the history of a period as CSV, and draw it. Gaps stay gaps."""
    from pipeline.config.loading import load_site
    from pipeline.reports.chart import MAX_PANELS, draw_chart
    from pipeline.reports.csv import write_csv
    from pipeline.reports.history import folder_of, gather, recorded_series
    from pipeline.storage.database import STORAGE_ERRORS
    from pipeline.storage.history import recorded_span

    if chart and chart.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{chart}: a chart is a .png, .svg or .pdf")
    site = load_site(config)
    try:
        chosen = [s for s in recorded_series(site) if camera in (None, s.camera, s.group)]
        spans = [span for s in chosen if (span := recorded_span(folder_of(site, s), s))]
        if not spans:
            raise InputError(
                f"{site.state_dir} holds no history{f' of {camera}' if camera else ''}"
            )
        first = _seconds(start) if start else min(span[0] for span in spans)
        last = _seconds(end) if end else max(span[1] for span in spans)
        if last <= first:
            raise InputError("the period is empty; check --from and --to")
        if chart and len(chosen) > MAX_PANELS:
            raise InputError(f"a chart holds {MAX_PANELS} cameras and zones; choose with --camera")
        records = [gather(site, series, first, last, step) for series in chosen]
    except STORAGE_ERRORS as error:
        log.error("%s: %s", site.state_dir, error)
        return 1
    if chart:
        draw_chart(records, chart)
    write_csv(records, sys.stdout)
    return 0


def _seconds(text: str) -> int:
    try:
        return int(datetime.fromisoformat(text).timestamp())
    except ValueError:
        raise InputError(f"'{text}' is not a time. {TIME_HELP}") from None
