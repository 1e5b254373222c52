"""The files of a live camera's overlay: their names, and deleting old ones."""

import re
import time
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from pipeline.config.services import Recordings
from pipeline.video.writer import is_ours


def new_segment(overlay: Path, started_at: float) -> Path:
    """Returns a free name for a segment, such as `gate-20270102T120000Z.mp4` for `gate.mp4`."""
    stem = f"{overlay.stem}-{datetime.fromtimestamp(started_at, UTC):%Y%m%dT%H%M%SZ}"
    names = (overlay.with_stem(f"{stem}_{n}" if n else stem) for n in count())
    return next(name for name in names if not name.exists())


def prune_segments(overlay: Path, limits: Recordings) -> None:
    pattern = rf"{re.escape(overlay.stem)}-\d{{8}}T\d{{6}}Z(_\d+)?{re.escape(overlay.suffix)}"
    prune(overlay.parent, pattern, limits)


def prune(folder: Path, pattern: str, limits: Recordings) -> None:
    """Delete the oldest files with such a name until the rest are within the limits.

    A video must also carry our mark: a name alone does not show that a file is ours.
    """
    named = [path for path in folder.glob("*") if re.fullmatch(pattern, path.name)]
    files = [(path.stat(), path) for path in named if path.is_file() and not path.is_symlink()]
    kept_bytes = 0
    for stat, path in sorted(files, key=lambda file: -file[0].st_mtime):
        if path.suffix.lower() == ".mp4" and not is_ours(path):
            continue
        kept_bytes += stat.st_size
        if (
            kept_bytes > limits.max_gb * 1e9
            or time.time() - stat.st_mtime > limits.max_days * 86400
        ):
            path.unlink(missing_ok=True)
