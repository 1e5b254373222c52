"""A training recipe: the YAML files in `configs/`."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from ruamel.yaml import YAML, YAMLError

from ehnet.data.classes import Classes
from ehnet.data.labels import read_examples
from ehnet.data.pool import Sampling
from ehnet.errors import InputError, describe
from ehnet.presets import AGGREGATORS, PRESETS, SPAM_BRANCHES, Architecture

MIN_VALIDATION_PICTURES = 20

Section = TypeVar("Section", "Recipe", "Dataset")


@dataclass(frozen=True)
class Dataset(Sampling, Classes):
    """One entry of a recipe's `data`: a folder of labelled pictures, and how it is used."""

    path: str = ""
    unsure: str = ""
    """A CSV file of boxes that may hold a head with no label. They are left out of the loss."""
    nobody: bool = False
    """The pictures have no label files, and no people."""
    first: int = 0
    """Use only this many pictures, by name. 0 takes all."""
    validate_every: int = 14
    """Every n-th picture is kept out of training for validation. 0 keeps none."""
    test_fold: int = 0
    """1 to 5 leaves that fifth of the pictures out altogether, for cross-validation."""

    def __post_init__(self) -> None:
        _require(self.share > 0, "share must be above 0")
        for key, pair in (("scale", self.scale), ("stretch", self.stretch)):
            _require(len(pair) == 2 and 0 < pair[0] <= pair[1], f"{key}: [low, high]")
        _require(self.test_fold <= 5, "test_fold must be 1 to 5")


@dataclass(frozen=True)
class Recipe:
    """Everything that decides a training run. docs/training.md describes the keys."""

    data: tuple[Dataset, ...] = field(default_factory=tuple)
    preset: str = "fast"
    spam: tuple[str, ...] = SPAM_BRANCHES
    aggregator: str = "afam"
    sizes: bool = False
    """Adds the output for each head's size. Weights that have it already always keep it."""
    imagenet: str = ""
    """The timm weights that the encoder starts from: the preset's own if empty, or `none`."""
    minutes: float = 60.0
    steps: int = 0
    """If not 0, the budget is this many steps and `minutes` does not apply."""
    optimiser: str = "muon"
    learning_rate: float = 2e-3
    encoder_learning_rate: float = 1e-3
    weight_decay: float = 0.05
    freeze_stem: bool = True
    batch: int = 16
    crop_px: int = 256
    final_crop_px: int = 384
    """The crop for the last third of the time. The batch shrinks to hold as many pixels."""
    max_side_px: int = 2048
    cctv: bool = True
    """Add a cheap camera's faults, close-ups, patterns, and a replay of false alarms."""
    seed: int = 0
    credit: str = ""

    def __post_init__(self) -> None:
        for key, values, allowed in (
            ("preset", [self.preset], PRESETS),
            ("spam", self.spam, SPAM_BRANCHES),
            ("aggregator", [self.aggregator], AGGREGATORS),
            ("optimiser", [self.optimiser], ("muon", "adam")),
        ):
            _require(all(v in allowed for v in values), f"{key} must be from: {', '.join(allowed)}")
        for key in ("crop_px", "final_crop_px"):
            size = getattr(self, key)
            _require(size > 0 and size % 64 == 0, f"{key} must be a multiple of 64")
        _require(self.minutes > 0, "minutes must be above 0")
        _require(self.batch > 1, "batch must be at least 2")

    @property
    def architecture(self) -> Architecture:
        return replace(PRESETS[self.preset], spam=self.spam, aggregator=self.aggregator)


def fine_tuning_recipe(folder: Path, classes: Classes) -> Recipe:
    """Adapts trained weights to the labelled pictures of one site."""
    # A handful held out could not choose a threshold, and would be missed in training.
    pictures = len(read_examples(folder, classes=classes))
    every = 10 if pictures >= 10 * MIN_VALIDATION_PICTURES else 0
    dataset = Dataset(path=str(folder.resolve()), scale=(0.75, 1.35), validate_every=every)
    return Recipe(
        (replace(dataset, heads=classes.heads, bodies=classes.bodies),),
        minutes=3,
        learning_rate=6e-4,
        encoder_learning_rate=3e-4,
        weight_decay=0,
        batch=8,
        final_crop_px=320,
    )


def load_recipe(path: Path) -> Recipe:
    try:
        values = YAML(typ="safe").load(path.read_bytes())
        _require(
            isinstance(values, dict) and bool(values.get("data")), "data: no dataset is listed"
        )
        data = [_build(Dataset, dataset) for dataset in values["data"]]
        return _build(Recipe, values | {"data": data})
    except (OSError, YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{path}: {describe(error)}") from None


def _build(section: type[Section], values: dict[str, Any]) -> Section:
    """Builds a section from its keys, giving each value the type of its default."""
    _require(isinstance(values, dict), f"expected keys and values, not {values!r}")
    defaults, known, typed = section(), [f.name for f in fields(section)], {}
    for key, value in values.items():
        _require(key in known, f"unknown key '{key}'; the keys are {', '.join(known)}")
        kind = type(getattr(defaults, key))
        wrong = f"{key}: {value!r} is not a valid {'list' if kind is tuple else kind.__name__}"
        _require(isinstance(value, bool) == (kind is bool), wrong)
        _require(isinstance(value, list) == (kind is tuple), wrong)
        try:
            typed[key] = kind(value)
        except (ValueError, TypeError):
            raise InputError(wrong) from None
        _require(kind not in (int, float) or typed[key] >= 0, f"{key} must not be negative")
    return section(**typed)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message)
