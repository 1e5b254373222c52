"""A camera's folder of labelled stills.

Each still is a JPEG as the camera sent it, and a CSV file of its heads. A hidden file beside them
says how the camera sees: which areas are left out, and which way is up.
"""

import io
import re
import threading
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import shapely
from pydantic import BaseModel, ValidationError

from ehnet.data.example import Example
from ehnet.data.labels import read_examples
from ehnet.errors import InputError
from ehnet.files import write_atomically
from ehnet.images import list_images
from pipeline.config.camera import Camera
from pipeline.config.orientation import Orientation
from pipeline.config.shapes import Point

NOTES = ".views.json"
_writing = threading.RLock()


@dataclass(frozen=True)
class StillView:
    """How a camera saw one still."""

    left_out: list[list[Point]] = field(default_factory=list)
    """The ignored and hidden areas, in fractions. Heads there are neither labelled nor scored."""
    orientation: Orientation = field(default_factory=Orientation)

    def outside(self, points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Returns the rows of `points`, which start with x and y, that are not left out."""
        for polygon in self.left_out:
            outline = shapely.Polygon(np.multiply(polygon, size))
            points = points[~shapely.intersects_xy(outline, points[:, 0], points[:, 1])]
        return points


class _Notes(BaseModel):
    format: Literal[1] = 1
    left_out: list[list[Point]] = []
    """What the camera leaves out now. It applies to the earlier stills too."""
    stills: dict[str, StillView] = {}


def left_out_by(camera: Camera) -> list[list[Point]]:
    return [*camera.ignore, *camera.hide]


def views_of(examples: list[Example]) -> list[StillView]:
    """Returns each picture's view. One from any other folder is whole and upright."""
    notes = {folder: _read_notes(folder) for folder in {e.image.parent for e in examples}}
    views = []
    for example in examples:
        now = notes[example.image.parent]
        then = now.stills.get(example.image.stem, StillView())
        more = [polygon for polygon in now.left_out if polygon not in then.left_out]
        views.append(StillView([*then.left_out, *more], then.orientation))
    return views


class StillsFolder:
    """The saved stills of one camera."""

    def __init__(self, state_dir: Path, name: str, camera: Camera) -> None:
        # A name that is not already a plain one gets a checksum, so that no two share a folder.
        plain = re.sub(r"[^a-z0-9_-]", "_", name.lower())
        suffix = "" if plain == name else f".{zlib.crc32(name.encode()):08x}"
        self.path = state_dir / "labels" / f"{plain}{suffix}"
        self._left_out = left_out_by(camera)

    def images(self) -> list[Path]:
        """Returns the stills' files, the oldest first."""
        with _writing:
            self.note_areas()
            return sorted(list_images(self.path), key=lambda image: image.stat().st_mtime_ns)

    def examples(self) -> list[Example]:
        with _writing:
            images = self.images()
            examples = {each.image: each for each in read_examples(self.path)} if images else {}
            return [examples[image] for image in images]

    def note_areas(self) -> None:
        """Notes what the camera now leaves out, for commands that are given only the folder."""
        with _writing:
            notes = _read_notes(self.path)
            if self.path.is_dir() and notes.left_out != self._left_out:
                self._write(notes.stills)

    def save(self, still_id: str, jpeg: bytes, points: np.ndarray, view: StillView) -> None:
        labels = io.BytesIO()
        np.savetxt(labels, points, "%.1f", ",", header="x,y", comments="")
        with _writing:
            self.path.mkdir(parents=True, exist_ok=True)
            self._write(_read_notes(self.path).stills | {still_id: view})
            write_atomically(self.path / f"{still_id}.jpg", jpeg)
            write_atomically(self.path / f"{still_id}.csv", labels.getvalue())

    def delete(self, still_id: str) -> bool:
        """Returns whether there was such a still."""
        with _writing:
            images = [image for image in list_images(self.path) if image.stem == still_id]
            for image in images:
                image.with_suffix(".csv").unlink(missing_ok=True)
                image.unlink()
            return bool(images)

    def _write(self, stills: dict[str, StillView]) -> None:
        notes = _Notes(left_out=self._left_out, stills=stills)
        write_atomically(self.path / NOTES, notes.model_dump_json().encode())


def _read_notes(folder: Path) -> _Notes:
    try:
        return _Notes.model_validate_json((folder / NOTES).read_bytes())
    except FileNotFoundError:
        return _Notes()
    except ValidationError:
        raise InputError(f"{folder / NOTES} is damaged, or is from a newer crowdwatch") from None
