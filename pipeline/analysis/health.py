"""Whether a camera's picture can be believed."""

from collections.abc import Collection

import numpy as np

from pipeline.alerts.manager import AlertKey, AlertManager
from pipeline.analysis.scenery import Scenery
from pipeline.analysis.stillness import Stillness
from pipeline.analysis.view import View, occupied_blocks

REASONS = {
    "dark": "the picture is too dark to count",
    "covered": "the camera is covered, or its picture is blank",
    "frozen": "the picture is frozen",
    "misconfigured": "the camera's settings do not fit its picture",
    "moved": "the camera has moved, so its zones may be wrong",
}
BLINDING = ("dark", "covered", "frozen", "misconfigured")
REPORT_AFTER_S = 2
DARK_LEVEL = 20
BLANK_DETAIL = 0.2
# Leaves room for a clock or a name printed on the picture.
SIGN_OF_LIFE = 0.06


def fault_keys(camera: str, ignored: Collection[str]) -> dict[str, AlertKey]:
    return {fault: AlertKey(camera, fault=fault) for fault in REASONS if fault not in ignored}


class Health:
    def __init__(
        self, camera: str, alert_manager: AlertManager, *, live: bool, ignored: Collection[str]
    ) -> None:
        self._alert_manager, self._ignored = alert_manager, ignored
        self.alert_keys = fault_keys(camera, ignored)
        self._scenery, self._stillness = Scenery(), Stillness(live=live)
        # The view from before a restart is gone, so only a person can vouch for this one.
        self._view_unknown = self.alert_keys.get("moved") in alert_manager.open
        self._time: float | None = None
        self._faulty_since: float | None = None
        self._seen_at: dict[str, float] = {}

    @property
    def reported(self) -> str | None:
        """The gravest fault that has an open alert."""
        return next(
            (
                f
                for f, alert_key in self.alert_keys.items()
                if alert_key in self._alert_manager.open
            ),
            None,
        )

    def check(self, time: float, view: View, heads: np.ndarray, *, fits: bool = True) -> str | None:
        """This frame's fault. It applies at once, while its alert waits to be sure."""
        elapsed = 0 if self._time is None else min(time - self._time, 1)
        self._time = time
        moved = self.alert_keys.get("moved")
        if moved and self._alert_manager.is_acknowledged(moved):
            self._scenery, self._view_unknown = Scenery(), False
            self._alert_manager.clear(moved, None, time)
        fault = self._find_fault(time, view, heads, elapsed) if fits else "misconfigured"
        self._report(time, fault)
        return fault

    def _find_fault(self, time: float, view: View, heads: np.ndarray, elapsed: float) -> str | None:
        size = (view.grey.shape[1], view.grey.shape[0])
        if (view.brightness > DARK_LEVEL).mean() < SIGN_OF_LIFE:
            return "dark"
        if (view.detail > BLANK_DETAIL).mean() < SIGN_OF_LIFE:
            return "covered"
        verdict = self._scenery.judge(view, occupied_blocks(heads, size), elapsed)
        if verdict == "covered":
            return verdict
        if (
            self._stillness.is_frozen(time, view.small, heads / size)
            and "frozen" in self.alert_keys
        ):
            return "frozen"
        if verdict and "moved" in self._ignored:
            self._scenery = Scenery()
            return None
        return "moved" if verdict or self._view_unknown else None

    def _report(self, time: float, fault: str | None) -> None:
        if fault is None:
            if time - max(self._seen_at.values(), default=time) >= REPORT_AFTER_S / 2:
                self._faulty_since = None
        else:
            if self._faulty_since is None:
                self._faulty_since = time
            self._seen_at[fault] = time
            if time - self._faulty_since >= REPORT_AFTER_S:
                self._alert_manager.raise_(self.alert_keys[fault], None, time)
        for name, alert_key in self.alert_keys.items():
            if name != fault and alert_key in self._alert_manager.open:
                if fault in BLINDING:
                    # One blinding fault can hide another, and then nothing has been put right.
                    self._seen_at[name] = time
                # A freeze takes a while to recognise again after a restart.
                wait_s = REPORT_AFTER_S if name != "frozen" else 3 * REPORT_AFTER_S
                if time - self._seen_at.setdefault(name, time) >= wait_s:
                    self._alert_manager.clear(alert_key, None, time)
