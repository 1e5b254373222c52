"""Which pictures train and which validate."""

from dataclasses import dataclass
from pathlib import Path

from ehnet.data.crops import Crops
from ehnet.data.example import Example
from ehnet.data.labels import read_examples, take_fold
from ehnet.data.pool import Pool
from ehnet.data.unsure import with_unsure_boxes
from ehnet.errors import InputError
from ehnet.training.recipe import Dataset, Recipe


@dataclass(frozen=True)
class Split:
    """A dataset's pictures, divided into those that train and those that validate."""

    dataset: Dataset
    training: list[Example]
    validation: list[Example]


def split_dataset(dataset: Dataset, root: Path) -> Split:
    examples = read_examples(root / dataset.path, nobody=dataset.nobody, classes=dataset)
    examples = examples[: dataset.first or None]
    if dataset.unsure:
        examples = with_unsure_boxes(examples, root / dataset.unsure)
    if dataset.test_fold:
        tested = take_fold(examples, dataset.test_fold)
        examples = [example for example in examples if example not in tested]
    every = dataset.validate_every
    validation = examples[every - 1 :: every] if every else []
    training = [example for example in examples if example not in validation]
    if not training:
        raise InputError(f"{root / dataset.path}: no picture is left to train on")
    return Split(dataset, training, validation)


def pool_crops(splits: list[Split], recipe: Recipe) -> Crops:
    pools = [Pool(s.training, s.dataset, recipe.max_side_px) for s in splits]
    return Crops(pools, cctv=recipe.cctv)
