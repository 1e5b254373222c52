"""A fine-tuning run's folder: which stills it used, how its weights did, and what they replaced."""

import time
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from ehnet.errors import InputError
from ehnet.files import write_atomically

RECORD = "run.json"
HELD_OUT_SHARE = 4
FEWEST_HELD_OUT = 2
FEWEST_STILLS = HELD_OUT_SHARE * FEWEST_HELD_OUT


class Errors(BaseModel):
    """The mean absolute error on some stills that were not trained on, before and after."""

    stills: int
    people: int
    before: float
    after: float


class Outcome(BaseModel):
    """How the new weights compare with those that they started from."""

    overall: Errors
    cameras: dict[str, Errors]


class Run(BaseModel):
    """One run. Stills are named by their paths below `state_dir/labels`."""

    format: Literal[1] = 1
    start: str
    """The model that it started from."""
    steps: int
    training: list[str]
    trained_earlier: list[str]
    """The stills that `start` had been trained on already."""
    held_out: dict[str, list[str]]
    """By camera."""
    outcome: Outcome | None = None
    replaced: str | None = None
    """The `model` that stood in cameras.yaml before these weights were put there, if any did."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return cls.model_validate_json((folder / RECORD).read_bytes())
        except ValidationError:
            raise InputError(f"{folder / RECORD} is damaged, or from a newer crowdwatch") from None

    def write(self, folder: Path) -> None:
        write_atomically(folder / RECORD, self.model_dump_json(indent=1).encode())


def new_folder(state_dir: Path) -> Path:
    return state_dir / "models" / time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())


def weights_in(folder: Path) -> Path:
    return folder / "weights.safetensors"


def folders(state_dir: Path) -> list[Path]:
    """Returns the folder of every run, the oldest first."""
    return sorted(record.parent for record in (state_dir / "models").glob(f"*/{RECORD}"))


def folder_of(model: str) -> Path | None:
    """Returns the folder of the run that made a model, if a run did."""
    folder = Path(model).parent
    return folder if Path(model) == weights_in(folder) and (folder / RECORD).is_file() else None


def trained_on(model: str) -> set[str]:
    run = Run.read(folder) if (folder := folder_of(model)) else None
    return {*run.training, *run.trained_earlier} if run else set()


def plan(stills: dict[str, list[str]], start: str, steps: int) -> Run:
    """Holds out the newest quarter of each camera's stills, which are given oldest first.

    Stills that were taken one after another look alike, so a scattered choice would flatter the
    new weights. One that `start` was trained on would flatter the old ones.
    """
    earlier = trained_on(start)
    held_out = {
        camera: unseen[-(len(names) // HELD_OUT_SHARE) :]
        for camera, names in stills.items()
        if len(names) >= HELD_OUT_SHARE and (unseen := [n for n in names if n not in earlier])
    }
    held = {name for names in held_out.values() for name in names}
    training = [name for names in stills.values() for name in names if name not in held]
    if (count := len(held) + len(training)) < FEWEST_STILLS:
        raise InputError(
            f"Fine-tuning needs at least {FEWEST_STILLS} saved stills, and there "
            f"{'is 1' if count == 1 else f'are {count}'}. About 20 from different times do better."
        )
    if len(held) < FEWEST_HELD_OUT:
        raise InputError(
            f"Save more stills of one camera. One in {HELD_OUT_SHARE} of each camera's is kept to "
            f"judge the new weights, which takes {FEWEST_HELD_OUT} that were never trained on."
        )
    return Run(
        start=start,
        steps=steps,
        training=training,
        trained_earlier=sorted(earlier),
        held_out=held_out,
    )
