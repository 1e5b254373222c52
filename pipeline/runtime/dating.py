"""Gives each recording of a site its place in time."""

import contextlib
import logging
import math
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ehnet.errors import InputError
from pipeline.capture.recording_start import recording_length_s, recording_start
from pipeline.config.camera import Camera
from pipeline.config.local_time import local_text
from pipeline.config.site import Site
from pipeline.storage.database import STORAGE_ERRORS
from pipeline.storage.history_format import Series
from pipeline.storage.history_reader import read_history
from pipeline.storage.recordings import Erasure, RecordingsWriter, Undated

log = logging.getLogger(__name__)

UNKNOWN = "it is not known when it was recorded"


class Start(NamedTuple):
    """The Unix time of a recording's first frame."""

    at: float
    is_known: bool
    """If it is not, `at` is made up so that the recording has a place in the history."""


def refuse_undated_schedules(site: Site) -> None:
    """Raises `InputError` if a rule has hours, and a recording that it watches has no start."""
    scheduled = {n for n, camera in site.cameras.items() if any(r.during for r in camera.alerts)}
    for group in site.groups.values():
        if any(rule.during for rule in group.alerts):
            scheduled |= {camera for camera, _ in group.members}
    for name in sorted(scheduled):
        camera = site.cameras[name]
        if not (camera.source.live or camera.realtime or recording_start(camera, site.timezone)):
            cause = f"{UNKNOWN}, which a rule with `during` needs; give it starts_at"
            raise InputError(site.origin.explain(("cameras", name, "source"), cause))


def date_recordings(site: Site, names: Iterable[str], writer: RecordingsWriter) -> dict[str, Start]:
    """Returns the start of each of these cameras that is not live."""
    starts, undated = {}, {}
    for name in names:
        camera = site.cameras[name]
        if camera.source.live:
            continue
        if known := recording_start(camera, site.timezone):
            starts[name] = Start(known.timestamp(), True)
        elif camera.realtime:
            starts[name] = Start(time.time(), False)
            _replace_last_play(site, name, int(starts[name].at), writer)
            log.info("%s: %s, so history has it as it plays", name, UNKNOWN)
        else:
            undated[name] = camera
    for each in _make_up_starts(site.state_dir, undated) if undated else ():
        writer.put(each)
        starts[each.camera] = Start(each.start, False)
        shown = local_text(each.start, site.timezone)
        log.warning(
            "%s: %s, so history has it from %s; give it starts_at", each.camera, UNKNOWN, shown
        )
    return starts


def _replace_last_play(site: Site, name: str, now: int, writer: RecordingsWriter) -> None:
    """A file that is dated as it plays would otherwise be in the history once for each run."""
    camera, starts = site.cameras[name], {}
    file = _identity(camera)
    with contextlib.suppress(*STORAGE_ERRORS), read_history(site.state_dir, recordings=True) as old:
        starts = old.made_up_starts(name)
    if first := starts.get(file):
        # A play that was cut short may be followed at once by that of another file.
        later = (start - 1 for start in starts.values() if start > first)
        last = min([first + math.ceil(recording_length_s(camera)), *later])
        groups = (key for key, group in site.groups.items() if name in dict(group.members))
        for owner in (Series(name), *(Series(group=key) for key in groups)):
            writer.put(Erasure(owner, first, last, 0))
    writer.put(Undated(name, file, now))


def _make_up_starts(state_dir: Path, cameras: dict[str, Camera]) -> list[Undated]:
    """A file that ran before keeps its start. The others end by now, where the history has room."""
    files = {name: _identity(camera) for name, camera in cameras.items()}
    length_s = math.ceil(max(map(recording_length_s, cameras.values()))) + 1
    start, earlier = int(time.time()) - length_s, {}
    # The writer reports a history that cannot be opened.
    with contextlib.suppress(*STORAGE_ERRORS), read_history(state_dir, recordings=True) as history:
        earlier = {name: history.made_up_starts(name).get(file) for name, file in files.items()}
        new = [Series(name) for name in cameras if not earlier[name]]
        while taken := [span for s in new if (span := history.span(s, start, start + length_s))]:
            start = min(taken)[0] - length_s
    return [Undated(name, file, earlier.get(name) or start) for name, file in files.items()]


def _identity(camera: Camera) -> str:
    if camera.source.is_folder:
        return camera.source.location
    path = Path(camera.source.location)
    with contextlib.suppress(OSError):
        return f"{path.name} {path.stat().st_size}"
    return path.name
