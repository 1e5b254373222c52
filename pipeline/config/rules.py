"""Alert rules."""

from datetime import datetime, tzinfo
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, model_validator

from pipeline.config.base import Problem, Seconds, Section
from pipeline.config.schedule import parse_hours
from pipeline.messages.alert import Severity

FLOW_METRICS = ("speed", "counterflow", "pressure")
FLOOR_METRICS = ("peak_density", "obscured_m2", *FLOW_METRICS)
DWELL_METRICS = ("dwell_s", "wait_s")
LINE_METRICS = ("in_per_min", "out_per_min")
LIMIT_METRICS = ("count", "density", "peak_density")
OBSCURED_M2 = 8
"""With more floor than this obscured by its own crowd, a zone's density is not known."""


def _readable(hours: str) -> str:
    parse_hours(hours)
    return hours


Schedule = Annotated[
    tuple[Annotated[str, Field(max_length=100), AfterValidator(_readable)], ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(max_length=100),
]


class Rule(Section):
    """One entry of `alerts`: a metric, its level, and how long it must stay past that level."""

    zone: str | None = None
    line: str | None = None
    metric: Literal[
        "count",
        "density",
        "peak_density",
        "obscured_m2",
        "rise_per_min",
        "time_to_limit",
        "speed",
        "counterflow",
        "pressure",
        "dwell_s",
        "wait_s",
        "in_per_min",
        "out_per_min",
    ] = "count"
    above: float | None = Field(None, ge=0)
    clear_below: float | None = Field(None, gt=0)
    below: float | None = Field(None, gt=0)
    clear_above: float | None = Field(None, gt=0)
    for_s: Seconds = Field(2, alias="for")
    clear_for: Seconds = 5
    severity: Severity = "warning"
    during: Schedule = ()
    """The hours in which the rule applies. With none, it always does."""
    _timezone: tzinfo | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _levels_agree(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("give either above or below")
        if self.metric == "time_to_limit" and self.rising:
            raise Problem("a short time is the danger, so use below", "above")
        wrong = "clear_above" if self.rising else "clear_below"
        if getattr(self, wrong) is not None:
            raise Problem(f"this goes with {'below' if self.rising else 'above'}", wrong)
        if self.clear_below and self.clear_below > self.level:
            raise Problem(f"must not be higher than above ({self.level:g})", "clear_below")
        if self.clear_above and self.clear_above < self.level:
            raise Problem(f"must not be lower than below ({self.level:g})", "clear_above")
        if (self.line is not None) != (self.metric in LINE_METRICS) or (self.line and self.zone):
            raise Problem(f"{' and '.join(LINE_METRICS)} go with a line and no zone", "metric")
        return self

    def set_timezone(self, timezone: tzinfo) -> None:
        """The site calls this, so that a worker on any machine judges `during` by its clock."""
        if self.during:
            self._timezone = timezone

    def applies_at(self, unix_time: float) -> bool:
        if not self.during:
            return True
        moment = datetime.fromtimestamp(unix_time, self._timezone)
        return any(parse_hours(hours).include(moment) for hours in self.during)

    @property
    def rising(self) -> bool:
        return self.above is not None

    @property
    def level(self) -> float:
        return self.above or self.below or 0.0

    @property
    def clear_level(self) -> float:
        # Nothing falls below 80% of 0, so `above: 0` clears at 0 itself.
        default = max(0.8 * self.level, 1e-6) if self.rising else 1.25 * self.level
        return self.clear_below or self.clear_above or default

    @property
    def identity(self) -> tuple[object, ...]:
        """Rules that are equal in this raise the same alert."""
        return self.zone, self.line, self.metric, self.level, self.severity


def limits(rules: list[Rule], zone: str | None, capacity: float | None) -> dict[str, float]:
    """Returns what `time_to_limit` counts down to: the capacity, and each highest alert level."""
    highest: dict[str, float] = {}
    for rule in rules:
        if rule.zone == zone and rule.rising and rule.metric in LIMIT_METRICS:
            highest[rule.metric] = max(rule.level, highest.get(rule.metric, 0))
    return highest | ({"count": capacity} if capacity else {})


def check_rules(rules: list[Rule], limited: set[str | None]) -> None:
    """`limited` holds the zones that have a limit, and None if the whole has one."""
    seen = set()
    for index, rule in enumerate(rules):
        if rule.identity in seen:
            raise Problem(
                "an earlier alert has the same metric, level and severity", "alerts", index
            )
        seen.add(rule.identity)
        if rule.metric == "time_to_limit" and rule.zone not in limited:
            message = "there is no limit to reach; add a capacity, or a count or density alert"
            raise Problem(message, "alerts", index, "metric")
