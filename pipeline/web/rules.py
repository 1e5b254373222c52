"""Routes for a camera's alert rules."""

from datetime import datetime
from typing import Any, Literal, get_args

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from pipeline.config.camera import Camera
from pipeline.config.editing import rules_of
from pipeline.config.rules import DWELL_METRICS, FLOOR_METRICS, LINE_METRICS, Rule
from pipeline.config.site import Site
from pipeline.web.context import OneCamera, Running
from pipeline.web.site_file import SiteFile, SitePath, changing, version_of
from pipeline.web.wording import METRICS, describe_rule

router = APIRouter(prefix="/api/cameras/{name}/rules", tags=["set-up"])


class RulesChange(BaseModel):
    """All of a camera's rules."""

    version: str
    """Identifies the rules that were read. It changes only when this camera's rules do."""
    rules: list[dict[str, Any]]
    """The camera's `alerts`, as in cameras.yaml."""


class Measure(BaseModel):
    """A metric that a rule can watch, and what it still needs in one place, if anything."""

    metric: str
    label: str
    unit: str
    needs: str | None


class Place(BaseModel):
    """The whole picture, a zone or a line."""

    kind: Literal["picture", "zone", "line"]
    name: str | None
    measures: list[Measure]


class Rules(RulesChange):
    """A camera's rules, and what a new one can choose from."""

    descriptions: list[str]
    """Each of `rules` in words."""
    automatic: list[str]
    """In words, the rules that `safety` stands for, and the guards of density rules."""
    places: list[Place]
    site_time: str
    """The day and time by the clock that the rules' hours go by, such as `Mon 22:40 CET`."""


@router.get("")
def read(path: SitePath, camera: OneCamera) -> Rules:
    file = SiteFile(path)
    return _rules(file.site, file.camera(camera.name))


@router.put("")
def save(path: SitePath, coordinator: Running, camera: OneCamera, change: RulesChange) -> Rules:
    """Validates, writes cameras.yaml and applies it."""
    name = camera.name
    with changing(path) as file:
        before = rules_of(file.camera(name))
        if version_of(before) != change.version:
            raise HTTPException(409, "this camera's rules have been changed elsewhere meanwhile")
        after = rules_of(file.tried(name, {"alerts": change.rules}).cameras[name])
        old, new = ({"cameras": {name: {"alerts": r} if r else {}}} for r in (before, after))
        site = file.save(coordinator, old, new)
    return _rules(site, site.cameras[name])


def _rules(site: Site, camera: Camera) -> Rules:
    rules, own = rules_of(camera), {rule.identity for rule in camera.alerts}
    return Rules(
        version=version_of(rules),
        rules=rules,
        descriptions=list(map(describe_rule, rules)),
        automatic=[describe_rule(r.model_dump()) for r in camera.rules if r.identity not in own],
        places=[
            Place(kind="picture", name=None, measures=_measures(camera, None)),
            *(Place(kind="zone", name=z, measures=_measures(camera, z)) for z in camera.zones),
            *(
                Place(kind="line", name=line, measures=[_measure(m, None) for m in LINE_METRICS])
                for line in camera.lines
            ),
        ],
        site_time=datetime.now(site.timezone).strftime("%a %H:%M %Z"),
    )


def _measures(camera: Camera, zone: str | None) -> list[Measure]:
    needs: dict[str, str] = {}
    if not camera.ground:
        needs |= dict.fromkeys(FLOOR_METRICS, "floor marks")
    if not camera.has_area(zone):
        needs["density"] = "an area or floor marks"
    if not camera.limits(zone):
        needs["time_to_limit"] = "a capacity or another rule"
    if zone is None:
        needs |= dict.fromkeys(("density", *FLOOR_METRICS, *DWELL_METRICS), "a zone")
    metrics = get_args(Rule.model_fields["metric"].annotation)
    return [_measure(each, needs.get(each)) for each in metrics if each not in LINE_METRICS]


def _measure(metric: str, needs: str | None) -> Measure:
    label, unit = METRICS[metric]
    return Measure(metric=metric, label=label, unit=unit, needs=needs)
