import json
import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from ehnet.data.benchmarks import read_label
from ehnet.data.crops import Crops, Pool
from ehnet.data.example import Example
from ehnet.data.labels import read_examples
from ehnet.errors import InputError
from tests.support import shared

POINTS = [[10.5, 20], [30, 40]]


def coco(annotations, width=100):
    images = [
        {"id": 1, "file_name": "export/a.jpg", "width": width, "height": 80},
        {"id": 2, "file_name": "b.png"},
    ]
    kinds = [{"id": 1, "name": "head"}, {"id": 2, "name": "person"}]
    notes = [{"image_id": 1, "category_id": 1} | note for note in annotations]
    return {"all.json": json.dumps({"images": images, "annotations": notes, "categories": kinds})}


def read(folder, files):
    for name in ("a.jpg", "b.png"):
        Image.new("RGB", (100, 80)).save(folder / name)
    for name, text in files.items():
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return [example.points.tolist() for example in read_examples(folder)]


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": "x,y\n10.5,20\n30,40\n", "b.csv": "x,y\n"},
        {"a.csv": "10.5,20\n30,40", "b.csv": ""},
        {
            "a.csv": "\ufeffThe gate\r\n\r\nY;X;note\r\n20;10,5;\r\n;;\r\n40;30;hat\r\n",
            "b.csv": "",
        },
        {"all.csv": "file,x,y\nC:\\x\\A.JPG,10.5,20\nb,,\nC:\\x\\A.JPG,30,40\n"},
        coco([{"keypoints": [10.5, 20, 2]}, {"bbox": [25, 35, 10, 10]}, {"keypoints": [0, 0, 0]}]),
        {
            "annotations.xml": '<annotations><image name="a.jpg" width="100" height="80">'
            '<points label="head" points="10.5,20;30,40"/></image>'
            '<image name="b.png"/></annotations>'
        },
    ],
)
def test_every_form_gives_the_same_points_and_an_empty_picture_is_an_example(tmp_path, files):
    assert read(tmp_path, files) == [POINTS, []]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": "5,5"}, "b.png has no label"),
        ({"a.csv": "", "b.csv": "", "c.csv": "5,5"}, "c.csv: the folder has no picture named 'c'"),
        (
            {"a.csv": "500,5", "b.csv": ""},
            "a.csv does not match .*a.jpg: 1 of 1 points lie outside",
        ),
        ({"a.csv": "0.2,0.5", "b.csv": ""}, "look like fractions"),
        ({"a.csv": "5,5\n5,five", "b.csv": ""}, "a.csv: line 2: 'five' is not a number"),
        ({"a.csv": "x,y\n10,5,20,5", "b.csv": ""}, "line 2 has more cells"),
        ({"a.csv": "5,5".encode("utf-16"), "b.csv": ""}, "save it as UTF-8"),
        (coco([], width=50), "all.json does not match .*a.jpg: it is for a picture of 50x80"),
        (
            coco([{"bbox": [5, 5, 20, 60], "category_id": 2}]),
            "'person' does not say where the head is",
        ),
        (coco([]) | {"a.csv": "5,5"}, "a.jpg is labelled twice"),
    ],
)
def test_a_label_that_does_not_fit_is_named(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, files)


@pytest.mark.parametrize(
    ("folder", "images"), [("shanghaitech/part_A/train_data", 300), ("ucf_cc_50", 50), ("brt", 80)]
)
def test_published_layouts(folder, images):
    examples = read_examples(shared(folder))
    assert len(examples) == images
    assert all(len(example.points) for example in examples)


def test_the_other_copy_of_shanghaitech_and_the_layout_of_qnrf(tmp_path):
    original, copy = (
        shared("shanghaitech/part_B/train_data"),
        tmp_path / "part_B_final" / "train_data",
    )
    for old, new in (
        ("images/IMG_1.jpg",) * 2,
        ("ground-truth/GT_IMG_1.mat", "ground_truth/GT_IMG_1.mat"),
    ):
        (copy / new).parent.mkdir(parents=True)
        shutil.copyfile(original / old, copy / new)
    assert len(read_examples(tmp_path / "part_B" / "train_data")) == 1
    assert read_label(next(shared("ucf_qnrf_label").glob("*.mat"))).shape == (977, 2)
    (tmp_path / "Train").mkdir()
    Image.new("RGB", (100, 80)).save(tmp_path / "Train" / "img_0001.jpg")
    savemat(tmp_path / "Train" / "img_0001_ann.mat", {"annPoints": POINTS})
    assert read_examples(tmp_path / "Train")[0].points.tolist() == POINTS


def test_labels_stay_on_their_heads_through_cropping_scaling_and_flipping(tmp_path):
    rng, picture = np.random.default_rng(0), np.zeros((300, 500, 3), np.uint8)
    points = rng.integers(10, 290, (30, 2))
    for x, y in points:
        picture[y - 3 : y + 3, x - 3 : x + 3] = 255
    Image.fromarray(picture).save(tmp_path / "a.png")
    pool = Pool([Example(tmp_path / "a.png", points.astype(np.float32))], 1, (0.5, 2), 450)
    crops = [Crops([pool], cctv=False).draw(192, rng) for _ in range(50)]
    under = [c.picture[min(int(y), 191), min(int(x), 191), 0] for c in crops for x, y, _ in c.heads]
    assert len(under) > 200
    assert min(under) > 150
