import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import ehnet
from ehnet.errors import InputError
from ehnet.training.job import train
from ehnet.training.recipe import Dataset, Recipe, load_recipe
from ehnet.training.split import split_dataset
from ehnet.weights import load_weights
from pipeline.simulation.stills import write_stills
from tests.support import ROOT, scenes, shared
from tests.support.running import crowdwatch

RECIPES = [p for p in sorted((ROOT / "configs").glob("*.yaml")) if "cameras" not in p.name]


@pytest.fixture(scope="module")
def stills(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stills")
    write_stills(folder, 5)
    return folder


def test_fine_tuned_weights_count_on_the_cpu_engine_with_no_further_step(stills, tmp_path):
    trained = crowdwatch(
        "train", stills, "--from", "fast", "--minutes", 0.02, "--device", "cpu", cwd=tmp_path
    )
    weights = tmp_path / trained.stdout.strip()
    before, after = (
        load_weights(model).tensors["point_head.weight"] for model in ("fast", weights)
    )
    assert not np.array_equal(before, after)
    counter = ehnet.load(weights, "cpu")
    assert "int8" in counter.engine.description
    assert counter.engine.threshold == load_weights("fast").threshold
    assert counter(scenes.picture(30)).count == pytest.approx(30, rel=0.2)
    scores = json.loads(
        crowdwatch("eval", stills, "--model", weights, "--json", cwd=tmp_path).stdout
    )
    assert scores["pictures"] == len(list((tmp_path / "out" / "worst").iterdir())) == 5


def test_a_run_learns_from_nothing_and_resumes_where_it_stopped(stills, tmp_path):
    def run(steps, **options):
        small = {"batch": 4, "crop_px": 128, "final_crop_px": 128, "freeze_stem": False}
        recipe, seen = Recipe((Dataset(".", first=2),), imagenet="none", steps=steps, **small), []
        train(
            recipe,
            stills,
            tmp_path,
            int8=False,
            on_step=lambda _, loss: seen.append(loss),
            **options,
        )
        return seen

    first = run(30)
    with pytest.raises(InputError, match="add --resume"):
        run(45)
    more = run(45, resume=True)
    assert len(more) == 15
    assert torch.load(tmp_path / "state.pt")["steps"] == 45
    assert np.mean(more) < 0.8 * np.mean(first[:10])


def test_the_model_package_stands_alone():
    hidden = "dict.fromkeys(['pipeline', 'av', 'redis', 'pydantic', 'openvino', 'typer'])"
    code = f"import sys; sys.modules.update({hidden});"
    code += "import ehnet.training.__main__, ehnet.engines.cuda"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: path.name)
def test_every_recipe_loads_and_trains_on_no_test_folder(path):
    assert not any("test" in dataset.path.lower() for dataset in load_recipe(path).data)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("minuts: 3", "unknown key 'minuts'"),
        ("batch: many", "not a valid int"),
        ("crop_px: 100", "multiple of 64"),
    ],
)
def test_a_wrong_recipe_is_explained(tmp_path, line, message):
    (tmp_path / "r.yaml").write_text(f"data: [{{path: a}}]\n{line}")
    with pytest.raises(InputError, match=f"r.yaml: .*{message}"):
        load_recipe(tmp_path / "r.yaml")


def test_five_folds_each_leave_out_their_own_ten_to_test_on():
    folder, left_out = shared("ucf_cc_50"), []
    for fold in range(1, 6):
        split = split_dataset(Dataset(".", test_fold=fold), folder)
        used = {int(example.image.stem) for example in split.training + split.validation}
        left_out += sorted(set(range(1, 51)) - used)
    assert left_out == list(range(1, 51))
