"""Training where only `ehnet` and PyTorch are installed: `python -m ehnet.training --help`."""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from ehnet.errors import InputError
from ehnet.training.job import train
from ehnet.training.recipe import load_recipe

parser = argparse.ArgumentParser(description="As `crowdwatch train`, without quantising.")
parser.add_argument("recipe", type=Path)
parser.add_argument("--data", type=Path, default=Path("data"))
parser.add_argument("--out", type=Path, required=True)
parser.add_argument("--minutes", type=float)
parser.add_argument("--from", dest="start")
parser.add_argument("--resume", action="store_true")

if __name__ == "__main__":
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("ehnet").setLevel(logging.INFO)
    try:
        recipe = load_recipe(options.recipe)
        recipe = replace(recipe, minutes=options.minutes or recipe.minutes)
        start, resume = options.start, options.resume
        print(train(recipe, options.data, options.out, start=start, resume=resume, int8=False))
    except InputError as error:
        parser.error(str(error))
