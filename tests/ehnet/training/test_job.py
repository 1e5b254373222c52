import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

import ehnet
from ehnet.data.example import Example
from ehnet.data.labels import read_examples
from ehnet.errors import InputError
from ehnet.training.ablation import VARIANTS
from ehnet.training.calibration import calibrate
from ehnet.training.job import train
from ehnet.training.recipe import Dataset, Recipe, load_recipe
from ehnet.training.split import Split, split_dataset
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
        "train", stills, "--from", "fast", "--steps", 6, "--device", "cpu", cwd=tmp_path
    )
    weights = tmp_path / trained.stdout.strip()
    before, after = (
        load_weights(model).tensors["point_head.weight"] for model in ("fast", weights)
    )
    assert not np.array_equal(before, after)
    assert load_weights(weights).self_check is not None
    counter = ehnet.load(weights, "cpu")
    assert "int8" in counter.engine.description
    assert counter.engine.threshold == load_weights("fast").threshold
    assert counter(scenes.picture(30)).count == pytest.approx(30, rel=0.2)
    scores = json.loads(
        crowdwatch("eval", stills, "--model", weights, "--json", cwd=tmp_path).stdout
    )
    assert scores["pictures"] == len(list((tmp_path / "out" / "worst").iterdir())) == 5


def test_a_run_learns_from_nothing_and_resumes_where_it_stopped(tmp_path):
    # One even crowd, so that the loss follows the learning and not the choice of crops.
    Image.fromarray(scenes.picture(50)[100:260, 240:400]).save(tmp_path / "a.png")
    heads = scenes.painter().heads(scenes.crowd(50)) - (240, 100)
    np.savetxt(tmp_path / "a.csv", heads[((heads > 0) & (heads < 160)).all(1)], delimiter=",")

    def run(steps, **options):
        small = {"batch": 4, "crop_px": 128, "final_crop_px": 128, "freeze_stem": False}
        small["cctv"] = False
        recipe, seen = (
            Recipe((Dataset(path="."),), imagenet="none", steps=steps, **small),
            [],
        )
        train(
            recipe,
            tmp_path,
            tmp_path,
            int8=False,
            on_step=lambda _, loss: seen.append(loss),
            **options,
        )
        return seen

    first = run(45)
    with pytest.raises(InputError, match="add --resume"):
        run(60)
    more = run(60, resume=True)
    assert len(more) == 15
    assert torch.load(tmp_path / "state.pt")["steps"] == 60
    assert np.mean(more) < 0.8 * np.mean(first[:10])


def test_a_run_that_managed_only_a_step_says_so_and_hands_over_no_weights(stills, tmp_path):
    arguments = ("train", stills, "--from", "fast", "--minutes", 1e-9, "--out", tmp_path)
    refused = crowdwatch(*arguments, status=2)
    assert "training managed only 1 of the 20 steps" in refused.stderr
    assert (refused.stdout, [path.name for path in tmp_path.iterdir()]) == ("", ["state.pt"])


def test_ablate_trains_and_scores_every_variant(stills, tmp_path):
    recipe = "{imagenet: none, batch: 2, crop_px: 64, final_crop_px: 64, "
    (tmp_path / "r.yaml").write_text(recipe + "data: [{path: ., first: 2, validate_every: 2}]}")
    table = crowdwatch("ablate", tmp_path / "r.yaml", "--data", stills, "--steps", 1, "--seeds", 1)
    rows = [line.strip("| ").split(" | ") for line in table.stdout.splitlines()[2:]]
    # After one step a network finds nobody, so its error is the whole crowd.
    people = f"{len(read_examples(stills)[1].points):.1f}"
    assert rows == [[name, people, "0.0", people, "0.0", "0.0"] for name in VARIANTS]


def test_the_threshold_gives_the_right_count_outside_unsure_boxes(tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "a.png")

    class Fixed:
        concurrency, threshold, has_sizes = 1, 0.4, False

        def __call__(self, picture):
            rows = [[5, 5, 0.9], [9, 5, 0.602], [13, 5, 0.552], [50, 50, 0.8], [54, 50, 0.7]]
            return np.pad(np.array(rows, np.float32), [(0, 0), (0, 2)], constant_values=9)

    heads = np.array([[5, 5, 9], [9, 5, 9]], np.float32)
    example = Example(tmp_path / "a.png", heads, np.array([[40, 40, 60, 60]], np.float32))
    assert calibrate(Fixed(), [Split(Dataset(), [], [example] * 20)])[:2] == (0.555, 0)
    assert calibrate(Fixed(), [Split(Dataset(), [], [example] * 19)])[:2] == (0.4, np.inf)
    assert calibrate(Fixed(), [Split(Dataset(), [], [example] * 20)], like=Fixed())[:2] == (0.4, 0)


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
        split = split_dataset(Dataset(path=".", test_fold=fold), folder)
        used = {int(example.image.stem) for example in split.training + split.validation}
        left_out += sorted(set(range(1, 51)) - used)
    assert left_out == list(range(1, 51))
