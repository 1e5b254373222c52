"""Cameras and alerts as a table or as log lines, from the same messages that Redis gets."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from pipeline.cli.terminal import printable
from pipeline.messages.base import Message, describe_alert

STYLES = {
    "online": "green",
    "degraded": "yellow",
    "offline": "bold red",
    "error": "bold red",
    "no signal": "bold red",
}
COLUMNS = ("camera", "state", "people", "zones", "frames/s", "latency", "")


class Row(NamedTuple):
    status: Message
    latest: Message | None
    progress: str = ""

    def cells(self) -> list[str]:
        status, count = self.status, self.latest
        zones = count["zones"].items() if count else ()
        return [
            status["camera"],
            status["state"] + (", overloaded" if status.get("overloaded") else ""),
            str(count["count"]) if count else "-",
            ", ".join(
                f"{name} {z['count']}"
                + ("" if z["density"] is None else f" ({z['density']:.1f}/m²)")
                for name, z in zones
            ),
            f"{status['fps']:g}" if status.get("fps") else "",
            f"{count['latency_ms']:.0f} ms" if count else "",
            "; ".join(filter(None, [self.progress, status["reason"]])),
        ]

    def line(self) -> str:
        camera, state, people, zones, fps, latency, rest = self.cells()
        parts = (
            self.latest and f"{people} people",
            zones,
            fps and f"{fps} frames/s",
            latency,
            rest,
        )
        return f"{camera}: " + "; ".join(str(part) for part in (state, *parts) if part)


TableContents = tuple[list[Row], list[Message]]
"""The cameras, and the open alerts."""


def render(rows: list[Row], alerts: list[Message]) -> RenderableType:
    table = Table(*COLUMNS, box=None, header_style="dim")
    for row in rows:
        cells = [Text(printable(cell)) for cell in row.cells()]
        cells[1].stylize(STYLES.get(row.status["state"], ""))
        cells[2].stylize("bold")
        table.add_row(*cells)
    return Group(table, *(Text(alert_line(alert), "bold white on red") for alert in alerts))


def alert_line(alert: Message) -> str:
    severity = str(alert.get("severity", "alert")).upper()
    return printable(f"{severity} {alert['event']}: {describe_alert(alert)} [{alert['id']}]")


@contextmanager
def display(
    snapshot: Callable[[], TableContents],
    stream: TextIO,
    say: Callable[[str], object],
    every_s: float,
) -> Iterator[Callable[[], None]]:
    """A live table if `stream` is a terminal. If not, the function yielded says a line a camera."""
    if stream.isatty():
        console = Console(file=stream)
        with Live(
            console=console,
            get_renderable=lambda: render(*snapshot()),
            redirect_stdout=sys.stdout.isatty(),
            redirect_stderr=sys.stderr.isatty(),
        ):
            yield lambda: None
        return
    said_at = time.monotonic() - every_s / 2

    def tick() -> None:
        nonlocal said_at
        if time.monotonic() - said_at >= every_s:
            said_at = time.monotonic()
            for row in snapshot()[0]:
                say(printable(row.line()))

    yield tick
