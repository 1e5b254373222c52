"""Weighs the people who have gone missing from a view against its zones and its open alerts."""

import numpy as np

from pipeline.analysis.health.blocks import blend
from pipeline.analysis.health.tamper import MIN_CROWD, Missing
from pipeline.analysis.layout import Layout
from pipeline.analysis.occlusion import estimate_hidden
from pipeline.config.rules import Rule

MAX_SHARE = 0.25
MIN_PEOPLE, MODEL_SCATTER = 3, 0.1
"""Fewer missing people, or a smaller share of a reading, are within the model's own error."""
PEAK_S = 120


class MissingPeople:
    """Decides whether those who are missing make a fault.

    They do if they are many for the picture or for a zone, or if an open alert would clear only
    because they are not counted.
    """

    def __init__(self) -> None:
        self._peaks: dict[str | None, float] = {}
        self._time = 0.0

    def are_serious(
        self, time: float, layout: Layout, heads: np.ndarray, rules: list[Rule], missing: Missing
    ) -> bool:
        """`heads` are the counted heads in pixels, and `rules` are those with an open alert."""
        fading, self._time = 1 - blend(max(0, time - self._time), PEAK_S), time
        seen, likely = layout.places(heads), layout.places(missing.likely * layout.size)
        are_many = False
        for zone in [None, *layout.regions]:
            present, absent = (len(_inside(layout, zone, places)) for places in (seen, likely))
            self._peaks[zone] = max(present + absent, fading * self._peaks.get(zone, 0))
            are_many |= absent >= max(MIN_CROWD, MAX_SHARE * self._peaks[zone])
        possible = layout.places(missing.possible * layout.size)
        return are_many or any(_holds_open(rule, layout, seen, possible) for rule in rules)


def _holds_open(rule: Rule, layout: Layout, seen: np.ndarray, missing: np.ndarray) -> bool:
    missing = _inside(layout, rule.zone, missing)
    if len(missing) < MIN_PEOPLE or not rule.rising:
        return False
    seen = _inside(layout, rule.zone, seen)
    reading, whole = (_read(rule, layout, people) for people in (seen, np.vstack([seen, missing])))
    return reading < rule.clear_level <= whole and reading < (1 - MODEL_SCATTER) * whole


def _read(rule: Rule, layout: Layout, people: np.ndarray) -> float:
    """Returns the rule's metric for these people, or 0 if it is not a measure of crowding."""
    region = layout.regions[rule.zone] if rule.zone else None
    if rule.metric == "count":
        return len(people)
    if not (region and region.area_m2 and rule.metric in ("density", "peak_density")):
        return 0
    if not (layout.ground and region.local):
        return len(people) / region.area_m2
    crowd = estimate_hidden(layout.ground, people, region.local.around(people))
    density = (len(people) + crowd.hidden) / region.area_m2
    return float(crowd.density.max(initial=density)) if rule.metric == "peak_density" else density


def _inside(layout: Layout, zone: str | None, places: np.ndarray) -> np.ndarray:
    return places[layout.regions[zone].holds(places)] if zone and len(places) else places
