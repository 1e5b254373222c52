"""The faults of a camera's picture, and the alerts about them."""

from collections.abc import Collection
from functools import partial
from typing import NamedTuple

import numpy as np

from pipeline.alerts.evaluator import alert_key_of
from pipeline.alerts.manager import AlertKey, AlertManager
from pipeline.analysis.health.blocks import GRID
from pipeline.analysis.health.freeze import FreezeDetector
from pipeline.analysis.health.known_view import KnownView
from pipeline.analysis.health.missing import MissingPeople
from pipeline.analysis.health.tamper import TamperDetector, Verdict
from pipeline.analysis.health.view import View
from pipeline.analysis.layout import Layout
from pipeline.config.camera import Camera

REASONS = {
    "dark": "the picture is too dark to count",
    "covered": "the camera is covered, wholly or in part",
    "blurred": "the picture has lost focus, contrast or resolution",
    "frozen": "the picture is frozen",
    "misconfigured": "the camera's settings do not fit its picture",
    "moved": "the camera has moved, so its zones may be wrong",
}
REPORT_AFTER_S = 2
REPORT_PARTIAL_AFTER_S = 5
"""Longer, so that a vehicle or its headlights can pass."""
STANDS_S, STEADY_COUNT, STEADY_LIGHT = 0.17, 0.9, 3
"""A good verdict stands for this long, while the count keeps this share and the mean grey level
changes by less than this. A fast camera is thus judged about five times a second."""
BLOCK_CENTRES = (np.argwhere(np.ones(GRID))[:, ::-1] + 0.5) / GRID[::-1]


def fault_keys(camera: str, ignored: Collection[str]) -> dict[str, AlertKey]:
    return {fault: AlertKey(camera, fault=fault) for fault in REASONS if fault not in ignored}


class _GoodVerdict(NamedTuple):
    """The last verdict, and what it was reached on."""

    verdict: Verdict
    time: float
    light: float
    people: int
    layout: Layout | None

    def stands(self, time: float, view: View, people: int, layout: Layout | None) -> bool:
        is_recent = 0 < time - self.time < STANDS_S and layout is self.layout
        is_as_full = people >= STEADY_COUNT * self.people
        return is_recent and is_as_full and abs(view.light - self.light) < STEADY_LIGHT


class CameraHealth:
    """Finds the fault in each of a camera's pictures, and raises and clears alerts about faults."""

    def __init__(
        self, name: str, camera: Camera, alert_manager: AlertManager, known: KnownView | None
    ) -> None:
        self._name, self._alert_manager = name, alert_manager
        was_frozen = AlertKey(name, fault="frozen") in alert_manager.open
        self._freeze = FreezeDetector(live=camera.source.live, was_frozen=was_frozen)
        self._missing = MissingPeople()
        self._faulty_since: float | None = None
        self._first_seen_at: dict[str, float] = {}
        self._last_seen_at: dict[str, float] = {}
        # With no record of the view that it left, only a person can vouch for a moved camera.
        is_moved = AlertKey(name, fault="moved") in alert_manager.open
        self._tamper = TamperDetector(known or KnownView(is_moved=is_moved))
        self.configure(camera)

    @property
    def known_view(self) -> KnownView:
        return self._tamper.known

    @property
    def reported(self) -> str | None:
        """The gravest fault that has an open alert."""
        return next((f for f, key in self._keys.items() if key in self._alert_manager.open), None)

    def configure(self, camera: Camera) -> None:
        self._keys = fault_keys(self._name, camera.ignore_faults)
        self._rules = {alert_key_of(rule, self._name): rule for rule in camera.rules}
        self._has_hidden_areas = bool(camera.hide)
        self._good: _GoodVerdict | None = None
        self._tamper.may_pan = "moved" in camera.ignore_faults

    def accept_view(self) -> None:
        """Forgets the known view. The faults that came from comparing with it then clear."""
        self._tamper.accept_view()

    def check(self, time: float, view: View, heads: np.ndarray, layout: Layout | None) -> Verdict:
        """Judges a picture. A fault applies at once, while its alert waits to be sure.

        `heads` are the counted heads in pixels. `layout` is None if the settings do not fit.
        """
        if self._good and self._good.stands(time, view, len(heads), layout):
            return self._good.verdict
        verdict = Verdict("misconfigured", is_blind=True)
        if layout:
            fractions = heads / layout.size
            is_watched = ~layout.is_ignored(BLOCK_CENTRES * layout.size).reshape(GRID)
            rules = [rule for key, rule in self._rules.items() if key in self._alert_manager.open]
            is_serious = partial(self._missing.are_serious, time, layout, heads, rules)
            verdict = self._tamper.check(time, view, fractions, is_watched, is_serious)
            is_frozen = self._freeze.is_frozen(time, view.small, fractions)
            if is_frozen and "frozen" in self._keys and not verdict.is_blind:
                verdict = Verdict("frozen", True, verdict.offset)
        self._raise(time, verdict)
        self._clear(time, verdict)
        # A hidden area has to follow the camera in every single picture.
        may_stand = verdict.fault is None and not self._has_hidden_areas
        good = _GoodVerdict(verdict, time, view.light, len(heads), layout)
        self._good = good if may_stand else None
        return verdict

    def _raise(self, time: float, verdict: Verdict) -> None:
        fault = verdict.fault
        if fault is None:
            if time - max(self._last_seen_at.values(), default=time) >= REPORT_AFTER_S / 2:
                self._faulty_since, self._first_seen_at = None, {}
            return
        if self._faulty_since is None:
            self._faulty_since = time
        self._last_seen_at[fault] = time
        self._first_seen_at = {fault: self._first_seen_at.get(fault, time)}
        # One mishap gives one alert, even if single frames of it look like another fault.
        since = self._first_seen_at[fault] if self.reported else self._faulty_since
        is_partial = fault != "moved" and not verdict.is_blind
        if time - since >= (REPORT_PARTIAL_AFTER_S if is_partial else REPORT_AFTER_S):
            self._alert_manager.raise_(self._keys[fault], None, time)

    def _clear(self, time: float, verdict: Verdict) -> None:
        for fault, key in self._keys.items():
            if fault == verdict.fault or key not in self._alert_manager.open:
                continue
            is_reported = self._keys.get(verdict.fault or "") in self._alert_manager.open
            if verdict.is_blind or (verdict.fault and not is_reported):
                # One fault can hide another, and then nothing has been put right.
                self._last_seen_at[fault] = time
            # A freeze takes a while to recognise again after a restart.
            wait_s = 3 * REPORT_AFTER_S if fault == "frozen" else REPORT_AFTER_S
            if time - self._last_seen_at.setdefault(fault, time) >= wait_s:
                self._alert_manager.clear(key, None, time)
