"""The `crowdwatch report` command."""

import logging
import sqlite3
import sys
from pathlib import Path
from typing import Annotated

import typer

from ehnet.errors import InputError
from pipeline.cli.options import Config

log = logging.getLogger(__name__)

TIME_HELP = "Such as 2027-01-02T18:00, in the site's time unless it ends in Z or an offset."


def report(
    config: Config,
    start: Annotated[str | None, typer.Option("--from", help=TIME_HELP)] = None,
    end: Annotated[
        str | None, typer.Option("--to", help="Likewise. Default: all there is.")
    ] = None,
    camera: Annotated[str | None, typer.Option(help="Only this camera, or this group.")] = None,
    step: Annotated[int | None, typer.Option(min=1, max=366 * 86400, help="Seconds a row.")] = None,
    chart: Annotated[Path | None, typer.Option(help="Also draw a .png, .svg or .pdf.")] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page to forward or print.")
    ] = None,
) -> int:
    """Print a period's counts, door totals and waits as CSV, or make a page. Gaps stay gaps."""
    from pipeline.config.loading import load_site
    from pipeline.reports.csv import write_csv
    from pipeline.reports.history import site_history

    if chart and chart.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"{chart}: a chart is a .png, .svg or .pdf")
    if html and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{html}: the page's name must end in .html")
    site = load_site(config)
    try:
        with site_history(site) as history:
            chosen, period = history.series(camera), history.period(camera, start, end)
            if not chosen:
                raise InputError(f"{site.state_dir} holds no history to report")
            # A step that is refused is refused before anything is written.
            history.gather(chosen[0], *period, step)
            if chart:
                from pipeline.reports.chart import MAX_PANELS, draw_chart

                if len(chosen) > MAX_PANELS:
                    raise InputError(f"a chart holds {MAX_PANELS} panels; choose with --camera")
                draw_chart([history.gather(s, *period, step) for s in chosen], site.timezone, chart)
            if html:
                from pipeline.reports.page import render_page
                from pipeline.reports.summary import Summary

                html.write_text(render_page(Summary(history, *period, camera)), "utf-8")
                log.info("wrote %s", html)
            if not (html and sys.stdout.isatty()):
                records = (history.gather(series, *period, step) for series in chosen)
                write_csv(records, site.timezone, sys.stdout)
    except sqlite3.Error as error:
        log.error("%s: %s", site.state_dir, error)
        return 1
    return 0
