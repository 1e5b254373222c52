"""The running site's cameras.yaml, as the pages read and change it."""

import hashlib
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request

from ehnet.errors import InputError, describe
from ehnet.files import write_atomically
from pipeline.config.camera import Camera
from pipeline.config.document import parse
from pipeline.config.editing import edited
from pipeline.config.loading import SettingsError, build_site, read_site_file
from pipeline.config.site import Site
from pipeline.runtime.coordinator import Coordinator
from pipeline.web.context import CALL_TIMEOUT_S
from pipeline.web.wording import explain

_changing = threading.Lock()


class SiteFile:
    """The file as it is now. `values` holds secrets, and must never reach a reply."""

    def __init__(self, path: Path) -> None:
        self.path, self.content = path, read_site_file(path)
        self.values, self.site = _read(self.content, path)

    def camera(self, name: str) -> Camera:
        if name not in self.site.cameras:
            raise HTTPException(409, f"this camera is no longer in {self.path.name}")
        return self.site.cameras[name]

    def tried(self, name: str, changes: dict[str, Any], groups: object = None) -> Site:
        """Returns the site as it would be with these keys of a camera. It writes nothing.

        The changes never pass through YAML here, so a `${NAME}` in them is only text.
        """
        camera = self.values["cameras"].get(name, {}) | changes
        values = self.values | {"cameras": self.site.cameras | {name: camera}}
        try:
            values |= {} if groups is None else {"groups": groups}
            return build_site(values, self.path.parent)
        except SettingsError as error:
            raise InputError(explain(error.problems, name, camera)) from None

    def save(self, coordinator: Coordinator, old: dict[str, Any], new: dict[str, Any]) -> Site:
        """Writes a change and applies the whole file, or does neither. See `editing.edited`."""
        content = edited(self.content, old, new)
        site = _read(content, self.path)[1]
        coordinator.check_reconfigurable(site)
        if read_site_file(self.path) != self.content:
            raise HTTPException(409, f"{self.path.name} was being edited just then; save again")
        self._write(content)
        try:
            coordinator.calls.submit(partial(coordinator.reconfigure, site)).result(CALL_TIMEOUT_S)
        except InputError:
            self._write(self.content)
            raise
        return site

    def _write(self, content: bytes) -> None:
        try:
            # Through a symbolic link, it is the file behind it that is replaced.
            write_atomically(self.path.resolve(), content)
        except OSError as error:
            raise HTTPException(500, f"cannot write {self.path.name}: {describe(error)}") from None


@contextmanager
def changing(path: Path) -> Iterator[SiteFile]:
    """Gives the file to one request at a time, from reading it until it has been applied."""
    with _changing:
        yield SiteFile(path)


def version_of(settings: object) -> str:
    """Identifies the settings that a page edits, so that no other change stands in its way."""
    return hashlib.blake2s(json.dumps(settings, sort_keys=True).encode()).hexdigest()


@lru_cache(1)
def _read(content: bytes, path: Path) -> tuple[dict[str, Any], Site]:
    """Cached, since every preview needs it and a file of a thousand cameras takes seconds."""
    values, origin = parse(content, str(path))
    return values, build_site(values, path.parent, origin)


async def _path(request: Request) -> Path:
    path: Path = request.app.state.config
    return path


SitePath = Annotated[Path, Depends(_path)]
