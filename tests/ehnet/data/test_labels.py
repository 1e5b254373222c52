import json
import shutil

import pytest
from PIL import Image
from scipy.io import savemat

from ehnet.data.benchmarks import read_label
from ehnet.data.classes import Classes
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


def labelme(*shapes):
    listed = [{"label": "head", "shape_type": form, "points": points} for form, points in shapes]
    return json.dumps(
        {"shapes": listed, "imagePath": "old.jpg", "imageWidth": 100, "imageHeight": 80}
    )


def voc(*boxes, name="head"):
    box = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    things = "".join(f"<object><name>{name}</name>{box.format(*b)}</object>" for b in boxes)
    return f"<annotation><size><width>100</width><height>80</height></size>{things}</annotation>"


STUDIO_SIZE = {"original_width": 100, "original_height": 80}
STUDIO_REGIONS = [
    {"x": 10.5, "y": 25, "width": 0.3, "keypointlabels": ["person"]},
    {"x": 35, "y": 43.75, "width": 10, "height": 12.5, "rotation": 90, "rectanglelabels": ["Head"]},
]
STUDIO_TASKS = [
    {
        "data": {"image": "/data/upload/1/0b1c2d3e-a.jpg"},
        "annotations": [
            {"was_cancelled": True, "result": []},
            {"result": [STUDIO_SIZE | {"value": region} for region in STUDIO_REGIONS]},
        ],
    },
    {"data": {"img": "/data/local-files/?d=my%20set/b.png"}, "annotations": [{"result": []}]},
]
STUDIO_MIN = [
    {"image": "a.jpg", "annotation_id": 1, "kp": [STUDIO_SIZE | r for r in STUDIO_REGIONS]},
    {"image": "https://store.example/b.png?token=1", "annotation_id": 2},
]
YOLO = "1 0.105 0.25 0.1 0.1\r\n\r\n1 0.3 0.5 0.2 0.25\r\n"


def read(folder, files, **classes):
    for name in ("a.jpg", "b.png"):
        Image.new("RGB", (100, 80)).save(folder / name)
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return [
        example.points.tolist() for example in read_examples(folder, classes=Classes(**classes))
    ]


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
        {
            "a.json": labelme(("point", [[10.5, 20]]), ("rectangle", [[35, 45], [25, 35]])),
            "b.json": labelme(),
        },
        {
            "a.json": labelme(("circle", [[10.5, 20], [12, 22]]), ("point", [[30, 40]])),
            "b.csv": "",
            "b.txt": "A note, not a label.",
        },
        {"export.json": json.dumps(STUDIO_TASKS)},
        {"export.json": json.dumps(STUDIO_MIN)},
        {"notes/a.xml": voc((6, 15, 15, 25), (25, 35, 35, 45)), "notes/b.xml": voc()},
        {"a.txt": YOLO, "b.TXT": "", "classes.txt": "car\nhead\n"},
        {"labels/a.txt": YOLO, "labels/b.txt": "", "data.yaml": "names: {1: PersonHead}"},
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
            "labelled 'person' round a head or a whole body",
        ),
        ({"a.txt": YOLO, "b.txt": ""}, "a.txt: is a box labelled '1' round a head"),
        ({"a.xml": voc((5, 5, 20, 60), name="headlight"), "b.csv": ""}, "'headlight' round a"),
        ({"a.txt": "0 50 40 10 10", "b.txt": ""}, "a.txt: line 1 is in pixels"),
        ({"a.json": '{"regions": []}'}, "has no labels in a form that can be read"),
        ({"a.csv": "x,y,size\n5,5,0", "b.csv": ""}, "a size is not a number above 0"),
        (coco([]) | {"a.csv": "5,5"}, "a.jpg is labelled twice"),
    ],
)
def test_a_label_that_does_not_fit_is_named(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, files)


def test_the_user_says_which_boxes_are_heads_and_which_bodies(tmp_path):
    files = {"a.txt": "0 0.5 0.5 0.2 0.75\n1 0.2 0.25 0.1 0.1\n2 0.8 0.5 0.3 0.3", "b.txt": ""}
    files["obj.names"] = "person\nhat\ncar"
    assert read(tmp_path, files, bodies=("Person",), heads=("hat",)) == [[[50, 14], [20, 20]], []]
    assert read(tmp_path, files, heads=("person",)) == [[[50, 40]], []]
    assert read_examples(tmp_path, classes=Classes(("hat",)))[0].heads.tolist() == [[20, 20, 8]]
    with pytest.raises(InputError, match="no class 'hats'; its classes are 'car', 'hat', 'person'"):
        read(tmp_path, files, heads=("hats",))


def test_a_published_frame_may_have_one_of_its_three_points_outside(tmp_path):
    (tmp_path / "frame").mkdir(), (tmp_path / "ground_truth").mkdir()
    Image.new("RGB", (100, 80)).save(tmp_path / "frame" / "a.jpg")
    savemat(tmp_path / "ground_truth" / "a.mat", {"loc": [*POINTS, [140, 20]]})
    assert read_examples(tmp_path)[0].points.tolist() == [*POINTS, [140, 20]]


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
