"""Cameras and alerts as a table or as log lines, from the same messages that Redis gets."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from pipeline.cli.terminal import printable
from pipeline.messages.alert import AlertEvent
from pipeline.messages.count import CountMessage
from pipeline.messages.group import GroupMessage
from pipeline.messages.status import StatusMessage

STYLES = {
    "online": "green",
    "degraded": "yellow",
    "uncertain": "yellow",
    "offline": "bold red",
    "error": "bold red",
    "no signal": "bold red",
}
COLUMNS = ("camera", "state", "people", "zones", "frames/s", "latency", "")


@dataclass(frozen=True)
class Row:
    """One camera, or one group of doors, in the table."""

    camera: str
    state: str
    remark: str
    fps: float = 0
    overloaded: bool = False
    latest: CountMessage | None = None

    @classmethod
    def of(cls, status: StatusMessage, latest: CountMessage | None, progress: str = "") -> "Row":
        remark = "; ".join(filter(None, [progress, status.reason]))
        return cls(status.camera, status.state, remark, status.fps, status.overloaded, latest)

    @classmethod
    def of_doors(cls, total: GroupMessage) -> "Row":
        of = f" of {total.capacity:g}" if total.capacity else ""
        parts = [f"{total.count}{of} inside", f"today {total.in_today} in, {total.out_today} out"]
        parts += [f"not watched: {', '.join(total.missing)}"] if total.missing else []
        state = "uncertain" if total.uncertain else "certain"
        return cls(f"group {total.group}", state, "; ".join(parts))

    def cells(self) -> list[str]:
        count = self.latest
        zones = count.zones.items() if count else ()
        return [
            self.camera,
            self.state + (", overloaded" if self.overloaded else ""),
            str(count.count) if count else "-",
            ", ".join(
                f"{name} {z.count}" + ("" if z.density is None else f" ({z.density:.1f}/m²)")
                for name, z in zones
            ),
            f"{self.fps:g}" if self.fps else "",
            f"{count.latency_ms:.0f} ms" if count else "",
            self.remark,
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


TableContents = tuple[list[Row], list[AlertEvent]]
"""The cameras, and the open alerts."""


def render(rows: list[Row], alerts: list[AlertEvent]) -> RenderableType:
    table = Table(*COLUMNS, box=None, header_style="dim")
    for row in rows:
        cells = [Text(printable(cell)) for cell in row.cells()]
        cells[1].stylize(STYLES.get(row.state, ""))
        cells[2].stylize("bold")
        table.add_row(*cells)
    return Group(table, *(Text(alert_line(alert), "bold white on red") for alert in alerts))


def alert_line(alert: AlertEvent) -> str:
    return printable(f"{alert.severity.upper()} {alert.event}: {alert.describe()} [{alert.id}]")


@contextmanager
def display(
    contents: Callable[[], TableContents],
    stream: TextIO,
    say: Callable[[str], object],
    every_s: float,
) -> Iterator[Callable[[], None]]:
    """Shows a live table if `stream` is a terminal.

    Otherwise, call the function that this yields often: every `every_s`, it passes a line for each
    camera to `say`.
    """
    if stream.isatty():
        console = Console(file=stream)
        with Live(
            console=console,
            get_renderable=lambda: render(*contents()),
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
            for row in contents()[0]:
                say(printable(row.line()))

    yield tick
