import json
import resource
import shutil
import struct
import zlib

import pytest
import yaml
from PIL import Image

from pipeline.simulation.camera import floor_rectangle
from tests.support import require, scenes
from tests.support.running import crowdwatch


def test_count_names_what_is_no_image_and_does_the_rest(tmp_path, counter):
    (tmp_path / "my stills").mkdir()
    for name, people in (("10.png", 20), ("2.png", 5), ("2.jpg", 0)):
        Image.fromarray(scenes.picture(people)).save(tmp_path / "my stills" / name)
    (tmp_path / "my stills" / "bad.jpg").write_text("no")
    original = (tmp_path / "my stills" / "2.jpg").read_bytes()
    done = crowdwatch(
        "count", "./my stills", "gone.png", "--json", "--draw", "my stills", cwd=tmp_path, status=1
    )
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["file"] for line in lines] == [
        f"./my stills/{n}" for n in ("2.jpg", "2.png", "10.png")
    ]
    assert [line["count"] for line in lines] == [
        counter(tmp_path / line["file"]).count for line in lines
    ]
    assert 0 == lines[0]["count"] < lines[1]["count"] < lines[2]["count"]
    assert all(len(line["points"]) == line["count"] for line in lines)
    assert "bad.jpg: not an image" in done.stderr
    assert "gone.png: No such file" in done.stderr
    assert (tmp_path / "my stills" / "2.jpg").read_bytes() == original
    assert len(list((tmp_path / "my stills").iterdir())) == 7


def test_probe_shows_the_geometry_and_what_is_down(tmp_path, clips):
    ground = floor_rectangle(scenes.CAMERA, (0, 7), (5, 4))
    camera = {
        "source": str(clips[5]),
        "ground": ground,
        "zones": {"z": {"polygon": ground["image"]}},
    }
    settings = {"redis": "redis://:s3cret@127.0.0.1:1", "cameras": {"a": camera}}
    settings["cameras"]["b"] = {"source": "rtsp://u:s3cret@127.0.0.1:1/s?token=s3cret"}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(settings))
    assert "is valid" in crowdwatch("check", tmp_path / "c.yaml").stdout
    done = crowdwatch("check", tmp_path / "c.yaml", "--probe", status=1)
    assert "a: 640x360\n  the camera is 8.0 m high, tilted 45° down" in done.stdout
    assert "\n  The picture is upright and has its true shape." in done.stdout
    assert "z: 20.0 m²" in done.stdout
    assert "cameras.b.source: rtsp://127.0.0.1:1: connection refused" in done.stderr
    assert "redis: redis://127.0.0.1:1" in done.stderr
    assert "s3cret" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "gone.yaml"], "gone.yaml: No such file"),
        (["run", "gone.mp4"], "no such file"),
        (["run", "a.yaml", "rtsp://u:s3cret@h/"], "unexpected extra argument"),
        (["check", "rtsp://u:s3cret@h/"], "No such file"),
        (["count", "a.jpg", "--model", "paper"], "no trained weights"),
        (["count", "a.jpg", "--device", "cuda:99"], "there is no device cuda:99"),
        (["watch", "--redis", "http://:s3cret@h"], "--redis: an address must start with redis://"),
    ],
)
def test_wrong_usage_exits_2_with_the_cause(tmp_path, arguments, message):
    error = crowdwatch(*arguments, cwd=tmp_path, status=2).stderr
    assert message in error
    assert "s3cret" not in error


def _cap():
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


def _png_header(width, height):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0), b"IDAT")
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
TOO_MUCH = {
    "large.yaml": (b"#" * 2_000_001, "limit of 2 MB"),
    "laughs.yaml": (LAUGHS.encode(), "limit of 300,000 values"),
    "circle.yaml": (b"cameras: &a {<<: *a}", "nested 12 deep"),
    "deep.yaml": (b"[" * 5000, "nested more than 12 deep"),
    "many.yaml": (
        b"cameras:\n" + b"".join(b"  c%d: {source: 'rtsp://h/'}\n" % n for n in range(2001)),
        "limit of 2000",
    ),
    "large.png": (_png_header(15_000, 11_500), "limit of 170 megapixels"),
    "vast.png": (_png_header(90_000, 90_000), "limit of 170 megapixels"),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path, name):
    content, message = TOO_MUCH[name]
    (tmp_path / name).write_bytes(content)
    command, status = (["check"], 2) if name.endswith("yaml") else (["count", "--device", "cpu"], 1)
    assert message in crowdwatch(*command, tmp_path / name, status=status, preexec_fn=_cap).stderr


def test_bench_sizes_a_machine_for_a_site(tmp_path, clips):
    require(shutil.which("redis-server"), "redis-server")
    (tmp_path / "c.yaml").write_text(yaml.safe_dump({"cameras": {"a": {"source": str(clips[50])}}}))
    output = crowdwatch("bench", tmp_path / "c.yaml", "--seconds", 0.5).stdout
    assert "| a | 5.0 |" in output
    assert "can carry about" in output
