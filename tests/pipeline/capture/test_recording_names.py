import os
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from pipeline.capture.recording_names import camera_pattern, time_in_name

BERLIN = ZoneInfo("Europe/Berlin")
LOCAL, UTC = "2026-12-31T22:40:10+01:00", "2026-12-31T22:40:10+00:00"
NAMES = {
    "ch01_20261231224010.mp4": (LOCAL, "ch01_*"),
    "192.0.2.10_01_20261231224010250.mp4": ("2026-12-31T22:40:10.25+01:00", "192.0.2.10_01_*"),
    "Gate_NVR_20261231224010_20261231225000_7734521.mp4": (LOCAL, "Gate_NVR_*"),
    "NVR_ch1_main_20261231224010_20261231225000.dav": (LOCAL, "NVR_ch1_main_*"),
    "2026-12-31/001/dav/22/22.40.10-22.50.00[R][0@0][0].dav": (LOCAL, "*/001/dav/*/*"),
    "2026-12-31/22/gate/40.10.mp4": (UTC, "*/*/gate/*"),
    "2026-12/31/22/gate/40.10.mp4": (LOCAL, "*/*/*/gate/*"),
    "gate/2026-12-31_22-40-10-500000.mp4": ("2026-12-31T22:40:10.5+01:00", "gate/*"),
    "2026-12-31_22-40-10-000000-0500.mp4": ("2026-12-31T22:40:10-05:00", "*"),
    "2026-12-31T22:40:10Z.ts": (UTC, "*"),
    "2026-12-31 09:00:00-09:30:00.mp4": ("2026-12-31T09:00+01:00", "*"),
    "Rec_20261231_224010_225000.mp4": (LOCAL, "Rec_*"),
    "20261231-224010-225000.mp4": (LOCAL, "*"),
    "20261231_224010_0007.mp4": (LOCAL, "*"),
    "20261231_224010_ch2 (1).mp4": (LOCAL, "*ch2*"),
    "2026/12/31/22-40-10.mkv": (LOCAL, "*/*/*/*"),
    "2026/12/31/22/40-10.mkv": (LOCAL, "*/*/*/*/*"),
    "2026/12/31/22-40.mkv": ("2026-12-31T22:40+01:00", "*/*/*/*"),
    "20261231/22/4010.ts": (LOCAL, "*/*/*"),
    "2026123122/4010.ts": (LOCAL, "*/*"),
    "20261231/224010.ts": (LOCAL, "*/*"),
    "2020-01-01/gate_2026-12-31_22-40.ts": ("2026-12-31T22:40+01:00", "*/gate_*"),
    "gate-1798756810.ts": (UTC, "gate-*"),
}


@pytest.mark.parametrize("name", NAMES)
def test_recorders_names_give_the_time_and_the_camera(name):
    path, (time, pattern) = Path("/nvr", name), NAMES[name]
    assert time_in_name(path, BERLIN).isoformat() == datetime.fromisoformat(time).isoformat()
    assert camera_pattern(path) == f"/nvr/{pattern}"


@pytest.mark.parametrize(
    "name",
    [
        "out001.mp4",
        "22.40.10.mp4",
        "20261231_0001.mp4",
        "2026-12-31/out000123.ts",
        "2026-12-31/0012.ts",
        "2026-12-31/gate.mp4",
        "00010000123000000.mp4",
        "20261331_224010.mp4",
    ],
)
def test_a_number_is_not_taken_for_a_time(name):
    assert time_in_name(Path("/nvr", name), BERLIN) is None


@pytest.mark.parametrize(
    ("written", "offset"),
    [("10-25T02:40+02:00", 2), ("10-25T02:40+01:00", 1), ("11-02T09:00+01:00", 2)],
)
def test_the_hour_that_autumn_repeats_is_told_by_when_the_file_was_written(
    tmp_path, written, offset
):
    (path := tmp_path / "20261025_023000.mp4").touch()
    os.utime(path, (0, datetime.fromisoformat(f"2026-{written}").timestamp()))
    assert time_in_name(path, BERLIN).isoformat() == f"2026-10-25T02:30:00+0{offset}:00"
