"""The report as one HTML file, which loads nothing and runs no script."""

import time
from datetime import datetime, tzinfo
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pipeline.config.local_time import local_text
from pipeline.messages.alert import SEVERITIES
from pipeline.reports.history import AlertSpan
from pipeline.reports.pictures import HEAT_COLOURS, Curve, heat_image, scale_top
from pipeline.reports.summary import Summary

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
MAX_ALERTS = 300


def render_page(summary: Summary) -> str:
    timezone = summary.site.timezone
    offsets = [local_text(at, timezone)[19:] for at in (summary.start, summary.end - 1)]
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "time": partial(_time, timezone=timezone, shows_zone=offsets[0] != offsets[1]),
        "duration": _duration,
        "number": _number,
        "curve": partial(Curve.of, timezone=timezone),
    }
    environment.globals |= {"heat_image": heat_image, "scale_top": scale_top}
    return environment.get_template("report.html").render(
        report=summary,
        listed_alerts=_most_serious(summary.alerts),
        zone_name=getattr(timezone, "key", None),
        offsets=list(dict.fromkeys(offsets)),
        made_at=time.time(),
        policy=POLICY,
        heat_colours=HEAT_COLOURS,
    )


def _most_serious(alerts: list[AlertSpan]) -> list[AlertSpan]:
    """Keeps them in the order of time."""
    ranked = sorted(alerts, key=lambda a: (SEVERITIES.index(a.event.severity), a.end - a.start))
    return sorted(ranked[-MAX_ALERTS:], key=lambda alert: alert.start)


def _time(
    at: float, pattern: str = "%a %-d %b, %H:%M:%S", *, timezone: tzinfo, shows_zone: bool
) -> Markup:
    text = datetime.fromtimestamp(at, timezone).strftime(pattern + " %Z" * shows_zone)
    return Markup('<time datetime="{}">{}</time>').format(local_text(at, timezone), text)


def _duration(seconds: float | None) -> str:
    """Returns the two largest units, such as `2 h 5 min`."""
    if seconds is None:
        return "–"
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    parts = list(zip((*divmod(hours, 24), minute, second), ("d", "h", "min", "s"), strict=True))
    while len(parts) > 1 and not parts[0][0]:
        del parts[0]
    return " ".join(f"{n} {unit}" for n, unit in parts[:2] if n) or "0 s"


def _number(value: float | None, decimals: int = 0) -> str:
    return "–" if value is None else f"{value:,.{decimals}f}"
