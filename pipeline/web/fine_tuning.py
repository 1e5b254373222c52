"""Routes for fine-tuning the site's model on its saved stills, and for changing to the result."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import BaseModel, Field

from ehnet.errors import InputError
from pipeline.config.editing import Verbatim, written_values
from pipeline.runtime.coordinator import Coordinator
from pipeline.tuning import runs
from pipeline.tuning.tuner import Progress, Tuner, check_installed
from pipeline.web.context import Running
from pipeline.web.site_file import SiteFile, SitePath, changing
from pipeline.web.stills import folder_of

router = APIRouter(prefix="/api/fine-tuning", tags=["checking"])
USUAL_STEPS = 600


class Budget(BaseModel):
    """How long to train. It is in steps, so that the result is the same on a busy machine."""

    steps: Annotated[int, Field(ge=1, le=100_000)] = USUAL_STEPS


class Result(BaseModel):
    """The newest run that has finished."""

    weights: str
    start: str
    trained_on: int
    outcome: runs.Outcome
    unmeasured: list[str]
    """The cameras that would count with these weights, but had no still to judge them by."""
    is_in_use: bool


class FineTuning(BaseModel):
    """Where fine-tuning stands. A site has one model, which learns from all its cameras' stills."""

    model: str
    is_running: bool
    progress: Progress
    obstacle: str | None
    """Why a run cannot start."""
    result: Result | None
    can_go_back: bool


async def _tuner(request: Request) -> Tuner:
    tuner: Tuner = request.app.state.tuner
    return tuner


SiteTuner = Annotated[Tuner, Depends(_tuner)]


@router.get("")
def status(coordinator: Running, tuner: SiteTuner) -> FineTuning:
    model, obstacle, result = coordinator.site.model, None, None
    progress, is_running = tuner.progress, tuner.is_running
    try:
        if not is_running:
            _plan(coordinator, USUAL_STEPS)
    except InputError as error:
        obstacle = str(error)
    if not is_running and (newest := _newest(coordinator)):
        folder, run, outcome = newest
        weights = str(runs.weights_in(folder))
        result = Result(
            weights=weights,
            start=run.start,
            trained_on=len(run.training),
            outcome=outcome,
            unmeasured=[name for name in coordinator.cameras if name not in outcome.cameras],
            is_in_use=weights == model,
        )
    return FineTuning(
        model=model,
        is_running=is_running,
        progress=progress,
        obstacle=obstacle,
        result=result,
        can_go_back=runs.folder_of(model) is not None,
    )


@router.post("")
def start(coordinator: Running, tuner: SiteTuner, budget: Budget | None = None) -> FineTuning:
    """Starts a run from the model in use. Counting goes on with that model until `use`."""
    tuner.start(_plan(coordinator, (budget or Budget()).steps))
    return status(coordinator, tuner)


@router.delete("")
def cancel(coordinator: Running, tuner: SiteTuner) -> FineTuning:
    """Ends the run, if there is one, and keeps nothing of it."""
    tuner.cancel()
    return status(coordinator, tuner)


@router.post("/use")
def use(path: SitePath, coordinator: Running, tuner: SiteTuner) -> FineTuning:
    """Makes the newest run's weights the `model` in cameras.yaml, and counts with them."""
    with changing(path) as file:
        if not (newest := _newest(coordinator)):
            raise HTTPException(409, "no fine-tuning has finished")
        folder, run, _ = newest
        weights, home = runs.weights_in(folder), path.parent.resolve()
        if file.site.model != str(weights):
            run.replaced = written_values(file.content).get("model")
            run.write(folder)
        shown = weights.relative_to(home) if weights.is_relative_to(home) else weights
        _set_model(file, coordinator, str(shown))
    return status(coordinator, tuner)


@router.post("/go-back")
def go_back(path: SitePath, coordinator: Running, tuner: SiteTuner) -> FineTuning:
    """Puts back the `model` that the fine-tuned weights in use replaced."""
    with changing(path) as file:
        if not (folder := runs.folder_of(coordinator.site.model)):
            raise HTTPException(409, "the model in use was not fine-tuned here")
        replaced = runs.Run.read(folder).replaced
        _set_model(file, coordinator, Verbatim(replaced) if replaced else None)
    return status(coordinator, tuner)


def _set_model(file: SiteFile, coordinator: Coordinator, model: str | Verbatim | None) -> None:
    file.save(coordinator, {"model": file.values.get("model")}, {"model": model} if model else {})


def _plan(coordinator: Coordinator, steps: int) -> runs.Run:
    check_installed()
    labels = coordinator.site.state_dir / "labels"
    stills = {
        name: [str(image.relative_to(labels)) for image in folder_of(coordinator, camera).images()]
        for name, camera in coordinator.cameras.items()
    }
    return runs.plan(stills, coordinator.site.model, steps)


def _newest(coordinator: Coordinator) -> tuple[Path, runs.Run, runs.Outcome] | None:
    for folder in reversed(runs.folders(coordinator.site.state_dir)):
        if (run := runs.Run.read(folder)).outcome:
            return folder, run, run.outcome
    return None
