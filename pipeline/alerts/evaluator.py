"""One alert rule, followed over time."""

import math

from pipeline.alerts.manager import AlertKey, AlertManager
from pipeline.alerts.median import RunningMedian
from pipeline.config.rules import LIMIT_METRICS, OBSCURED_M2, Rule
from pipeline.messages.count import CountReading, LineReading, ZoneReading
from pipeline.messages.group import GroupMessage

ROUNDING_S = 1e-6
GAP_CREDIT_S = 0.5


def alert_key_of(rule: Rule, camera: str | None = None, group: str | None = None) -> AlertKey:
    return AlertKey(
        camera, group, rule.zone, rule.line, rule.metric, None, rule.level, rule.severity
    )


def metric_value(rule: Rule, reading: CountReading | LineReading | GroupMessage) -> float | None:
    """Returns the number that `rule` compares with its level, or None if that is unknown."""
    value: float | None = getattr(reading, rule.metric)
    if isinstance(reading, LineReading):
        return value
    if rule.metric == "speed" and reading.count == 0:
        # An empty zone has neither a stampede nor a jam.
        return 0 if rule.rising else math.inf
    if rule.metric == "dwell_s" and value is None and reading.count == 0:
        # Nobody is staying, and nobody has left lately.
        return 0 if rule.rising else math.inf
    if rule.metric == "time_to_limit" and value is None and reading.rise_per_min is not None:
        # The trend is known, and it does not lead to the limit.
        return math.inf
    return value


def is_obscured(rule: Rule, reading: CountReading) -> bool:
    """Whether the crowd hides so many of its people that a low value must not clear this rule."""
    obscured_m2 = reading.obscured_m2 if isinstance(reading, ZoneReading) else None
    return rule.metric in LIMIT_METRICS and (obscured_m2 or 0) > OBSCURED_M2


class RuleEvaluator:
    """Raises and clears the alert of one rule, from that rule's metric over time."""

    def __init__(
        self,
        rule: Rule,
        alert_manager: AlertManager,
        *,
        camera: str | None = None,
        group: str | None = None,
    ) -> None:
        self.rule, self._alert_manager = rule, alert_manager
        self.alert_key = alert_key_of(rule, camera, group)
        self._sign = 1 if rule.rising else -1
        self._over_s = 0.0
        self._last_over: tuple[float, float] | None = None
        self.interrupt()

    def interrupt(self) -> None:
        """Marks a gap in the values. Its time does not count toward clearing.

        If the values on both sides are past the level, up to `GAP_CREDIT_S` of it counts toward
        raising. Otherwise a camera that drops out after each picture could never raise an alert.
        """
        self._median = RunningMedian()
        self._is_after_gap = True
        self._calm_since: float | None = None

    def observe(
        self, time: float, value: float | None, *, may_clear: bool = True, at: float | None = None
    ) -> None:
        """`at` is the Unix time of what was observed, which the rule's hours are judged by."""
        if at is not None and not self.rule.applies_at(at):
            self._alert_manager.end(self._alert_manager.open.keys() & {self.alert_key}, time)
            self._over_s, self._last_over, value = 0, None, None
        if value is None:
            self.interrupt()
            return
        median = self._median.add(time, value)
        is_over = self._sign * median > self._sign * self.rule.level
        is_calm = self._sign * median < self._sign * self.rule.clear_level
        if self._is_after_gap and not is_over:
            self._last_over = None
        if self._last_over:
            elapsed_s = time - self._last_over[0]
            self._over_s += min(elapsed_s, GAP_CREDIT_S) if self._is_after_gap else elapsed_s
        self._is_after_gap = False
        latest_over = (time, median) if is_over else self._last_over
        if latest_over and self._over_s >= self.rule.for_s - ROUNDING_S:
            self._alert_manager.raise_(self.alert_key, latest_over[1], time)
        self._last_over = (time, median) if is_over else None
        if is_calm:
            self._over_s = 0
        if not (is_calm and may_clear):
            self._calm_since = None
            return
        if self._calm_since is None:
            self._calm_since = time
        if time - self._calm_since >= self.rule.clear_for - ROUNDING_S:
            self._alert_manager.clear(self.alert_key, median, time)
