"""Routes for drawing a camera's zones, lines, areas and floor marks."""

from typing import Any, NamedTuple

import numpy as np
import shapely
from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from ehnet.errors import InputError
from pipeline.analysis.ground import GroundPlane
from pipeline.analysis.layout import Layout
from pipeline.config.base import Problem
from pipeline.config.camera import Camera
from pipeline.config.editing import SHAPE_KEYS, rules_of, shapes_of
from pipeline.config.floor import apply
from pipeline.config.references import Followed, Renames, follow, successors, with_renamed_keys
from pipeline.config.shapes import Point
from pipeline.runtime import stills
from pipeline.runtime.camera_state import CameraState
from pipeline.runtime.coordinator import Coordinator
from pipeline.tuning.stills import StillsFolder
from pipeline.web.context import OneCamera, Running
from pipeline.web.site_file import SiteFile, SitePath, changing, version_of
from pipeline.web.wording import describe_rule, explain

router = APIRouter(prefix="/api/cameras/{name}/setup", tags=["set-up"])
GRID_MARGIN_M = 4
AREA_TOLERANCE = 1.2
"""A typed area may differ from that of the floor marks by this factor without remark."""


class Setup(BaseModel):
    """The shapes of one camera, as the dashboard edits them."""

    version: str
    """Identifies the shapes that were read. It changes only when this camera's shapes do."""
    shapes: dict[str, Any]
    """The camera's `ground`, `zones`, `lines`, `ignore` and `hide`, as in cameras.yaml."""


class CurrentSetup(Setup):
    """A camera's shapes in the file, and the areas in effect, which differ until it is applied."""

    hidden: list[list[Point]]
    ignored: list[list[Point]]


class SetupChange(Setup):
    """New shapes for a camera. Rules and groups follow a zone or line that is renamed."""

    renamed: Renames = {}
    """Under `zones` and `lines`, the new name by the old. One that has not moved needs no entry."""
    remove_dependants: bool = False
    """Whether to remove the rules and the groups' entries that name a deleted zone or line."""


class AreaDoubt(BaseModel):
    """A zone whose typed area is not the one that the floor marks give it."""

    zone: str
    typed_m2: float
    measured_m2: float


class SetupPreview(BaseModel):
    """A camera's geometry in words, and the pieces of a metre grid in fractions of the picture."""

    description: list[str]
    grid: list[list[list[float]]]
    area_doubts: list[AreaDoubt]
    dependants: list[str]
    """What names a deleted zone or line, in words."""


class _Trial(NamedTuple):
    camera: Camera
    names: Renames
    followed: Followed
    layout: Layout | None


@router.get("")
def read(path: SitePath, camera: OneCamera) -> CurrentSetup:
    return _current(SiteFile(path).camera(camera.name), camera.camera)


@router.post("/preview")
def preview(
    path: SitePath, coordinator: Running, camera: OneCamera, change: SetupChange
) -> SetupPreview:
    """Validates without saving. Returns the geometry in words, and a metre grid on the picture."""
    trial = _try(SiteFile(path), coordinator, camera, change)
    layout = trial.layout
    return SetupPreview(
        description=layout.describe() if layout else [],
        grid=_metre_grid(layout.ground, layout.size) if layout and layout.ground else [],
        area_doubts=_area_doubts(trial.camera, layout) if layout and layout.ground else [],
        dependants=_dependants(trial.followed),
    )


@router.put("")
def save(
    path: SitePath, coordinator: Running, camera: OneCamera, change: SetupChange
) -> CurrentSetup:
    """Validates, writes cameras.yaml and applies it."""
    name = camera.name
    with changing(path) as file:
        trial = _try(file, coordinator, camera, change)
        if (dependants := _dependants(trial.followed)) and not change.remove_dependants:
            raise InputError("\n".join(["These name a shape that was deleted:", *dependants]))
        before, groups = file.camera(name), file.values.get("groups")
        old = _section(name, shapes_of(before), rules_of(before), groups)
        shapes = with_renamed_keys(shapes_of(trial.camera), trial.names)
        new = _section(name, shapes, trial.followed.rules, trial.followed.groups)
        site = file.save(coordinator, old, new)
    StillsFolder(site.state_dir, name, site.cameras[name]).note_areas()
    return _current(site.cameras[name], site.cameras[name])


def _current(written: Camera, running: Camera) -> CurrentSetup:
    shapes = shapes_of(written)
    return CurrentSetup(
        version=version_of(shapes), shapes=shapes, hidden=running.hide, ignored=running.ignore
    )


def _section(name: str, shapes: dict[str, Any], rules: object, groups: object) -> dict[str, Any]:
    camera = shapes | ({"alerts": rules} if rules else {})
    return {"cameras": {name: camera}} | ({"groups": groups} if groups else {})


def _try(
    file: SiteFile, coordinator: Coordinator, state: CameraState, change: SetupChange
) -> _Trial:
    name, before = state.name, file.camera(state.name)
    old = shapes_of(before)
    if version_of(old) != change.version:
        raise HTTPException(409, "this camera's shapes have been changed elsewhere meanwhile")
    if change.shapes.keys() - SHAPE_KEYS:
        raise InputError(f"only these can be edited here: {', '.join(SHAPE_KEYS)}")
    names = successors(old, change.shapes, change.renamed)
    followed = follow(name, rules_of(before), file.values.get("groups") or {}, names)
    changes = dict.fromkeys(SHAPE_KEYS) | change.shapes | {"alerts": followed.rules}
    camera = file.tried(name, changes, followed.groups).cameras[name]
    if not (report := state.last_report):
        return _Trial(camera, names, followed, None)
    try:
        layout = Layout(camera, report.size, coordinator.pool.ask(name, stills.orientation))
    except Problem as problem:
        located = Problem(str(problem), "cameras", name, *problem.path)
        raise InputError(explain([located], name, changes)) from None
    return _Trial(camera, names, followed, layout)


def _dependants(followed: Followed) -> list[str]:
    return [
        *(f"The rule “{describe_rule(rule)}”" for rule in followed.lost_rules),
        *(
            f'"{shape}" in the group "{group}"'
            if group in followed.groups
            else f'The whole group "{group}" and its rules, since it has nothing but "{shape}"'
            for group, shape in followed.lost_members
        ),
    ]


def _area_doubts(camera: Camera, layout: Layout) -> list[AreaDoubt]:
    areas = ((n, zone.area_m2, layout.regions[n].shape.area) for n, zone in camera.zones.items())
    return [
        AreaDoubt(zone=name, typed_m2=typed, measured_m2=round(measured, 1))
        for name, typed, measured in areas
        if typed and not 1 / AREA_TOLERANCE <= typed / measured <= AREA_TOLERANCE
    ]


def _metre_grid(ground: GroundPlane, size: tuple[int, int]) -> list[list[list[float]]]:
    """Pieces of whole-metre lines round the marks, as pairs of fractions of the picture."""
    around = shapely.MultiPoint(ground.marks + ground.origin).buffer(GRID_MARGIN_M)
    left, bottom, right, top = np.rint(around.bounds)
    xs, ys = np.arange(left, right + 1), np.arange(bottom, top + 1)
    nodes = np.stack(np.meshgrid(xs[:100], ys[:100]), -1) - ground.origin
    seen = (apply(ground.floor_to_pixel, nodes.reshape(-1, 2)) / size).reshape(nodes.shape)
    pieces = np.concatenate(
        [
            np.stack(pair, 2).reshape(-1, 2, 2)
            for pair in ((seen[1:], seen[:-1]), (seen[:, 1:], seen[:, :-1]))
        ]
    )
    return pieces[(np.abs(pieces - 0.5) < 2).all((1, 2))].round(4).tolist()
