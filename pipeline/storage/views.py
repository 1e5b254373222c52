"""Keeps what is known of each live camera's view, for the next run."""

import hashlib
import io
import logging
import zipfile
import zlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ehnet.errors import InputError
from ehnet.files import write_atomically
from pipeline.analysis.health.known_view import KnownView
from pipeline.concurrency.output_thread import OutputThread

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
ADDED_IN_2 = {"fit_size", "turn", "stretch", "scales", "fixtures"}
DAMAGE = (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile, zlib.error)


class ViewStore(OutputThread[None]):
    """Holds each camera's newest `KnownView`, and writes it to a file in `state_dir/views`."""

    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "views"
        super().__init__(f"the views in {self._folder}", 1)
        self._views = {path.name: _read(path) for path in self._folder.glob("[!.]*.npz")}
        self._written = dict(self._views)
        self.start()

    def get(self, camera: str) -> KnownView | None:
        """The caller must not change the result."""
        return self._views.get(_file_name(camera))

    def save(self, camera: str, view: KnownView) -> None:
        """The caller must not change `view` afterwards."""
        self._views[_file_name(camera)] = view
        self.wake()

    def work(self) -> bool:
        wrote = False
        for name, view in list(self._views.items()):
            if view and view is not self._written.get(name):
                self._folder.mkdir(parents=True, exist_ok=True)
                np.savez(content := io.BytesIO(), format=FORMAT_VERSION, **asdict(view))
                write_atomically(self._folder / name, content.getvalue())
                self._written[name], wrote = view, True
        return wrote


def _file_name(camera: str) -> str:
    return f"{hashlib.sha256(camera.encode()).hexdigest()[:32]}.npz"


def _read(path: Path) -> KnownView | None:
    try:
        with np.load(path) as stored:
            if (version := int(stored["format"])) <= FORMAT_VERSION:
                names = asdict(KnownView()).keys() - (ADDED_IN_2 if version == 1 else set())
                arrays = {name: stored[name] for name in names}
                return KnownView(**{n: a if a.ndim else a.item() for n, a in arrays.items()})
    except DAMAGE:
        log.warning("%s is damaged, so that camera's view is learned anew", path)
        return None
    raise InputError(f"{path} has format {version}, which needs a newer crowdwatch")
