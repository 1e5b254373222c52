"""`crowdwatch count` on videos, with the dot counter in place of the model."""

import csv
import io
import json
import logging
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import ehnet
from ehnet.errors import InputError
from ehnet.images import read_image
from pipeline import cli
from tests.support import dots, scenes
from tests.support.dot_counter import find_dots
from tests.support.running import crowdwatch

BERLIN = ("--timezone", "Europe/Berlin")


@pytest.fixture
def count(tmp_path, monkeypatch, capsys, caplog):
    """Runs the command in this process, and returns its output."""

    def counter(picture):
        run.pictures += 1
        return find_dots(picture)

    def load(*_, **__):
        run.loads += 1
        return counter

    def run(*arguments, status=0):
        assert cli.app(["count", *arguments], standalone_mode=False) == status
        return capsys.readouterr().out

    run.loads = run.pictures = 0
    counter.concurrency, counter.engine = 1, SimpleNamespace(description="dots")
    monkeypatch.setattr(ehnet, "load", load)
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.WARNING)
    return run


def clip(path, *people, **options):
    """A frame a second, each with so many people, or dark for None."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pictures = [(n is not None) * dots.picture(dots.crowd(n or 0)) for n in people]
    fine = {"crf": "18", "preset": "ultrafast"}
    return scenes.encode(path, pictures, **{"rate": 1, "options": fine} | options)


def table(output):
    return list(csv.reader(io.StringIO(output)))


@pytest.fixture
def mixed(tmp_path):
    clip(tmp_path / "night/ch01_20261231_224000.mp4", 3, None)
    Image.fromarray(dots.picture(dots.crowd(2))).save(tmp_path / "night/door.png")
    return ("night", *BERLIN)


def test_json_has_a_line_for_each_frame_and_no_count_in_the_dark(count, mixed):
    seen, dark, image = map(json.loads, count(*mixed, "--json").splitlines())
    assert np.abs(np.sort(seen.pop("points"), 0)[:, :2] - np.sort(dots.crowd(3), 0)).max() < 1.5
    video = {"file": "night/ch01_20261231_224000.mp4"}
    at = "2026-12-31T22:40:0{}.000+01:00".format
    assert seen == video | {"frame": 0, "pts": 0, "at": at(0), "count": 3, "fault": None}
    assert dark == video | {
        **{"frame": 1, "pts": 1, "at": at(1)},
        **{"count": None, "fault": "dark", "points": []},
    }
    assert (list(image), image["count"]) == (["file", "count", "points"], 2)
    assert count.loads == 1


def test_csv_and_plain_text_hold_the_same(count, mixed):
    video, at = "night/ch01_20261231_224000.mp4", "2026-12-31T22:40:0{}.000+01:00".format
    assert table(count(*mixed, "--csv")) == [
        ["file", "frame", "pts", "at", "count", "fault"],
        [video, "0", "0.0", at(0), "3", ""],
        [video, "1", "1.0", at(1), "", "dark"],
        ["night/door.png", "", "", "", "2", ""],
    ]
    assert count(*mixed).splitlines() == [
        f"3\t{video}\t0\t0.000\t{at(0)}\t-",
        f"-\t{video}\t1\t1.000\t{at(1)}\tdark",
        "2\tnight/door.png",
    ]


def test_file_names_stay_text_in_a_spreadsheet(count, tmp_path):
    names = ["=1+1.png", "@a.png", "0001.264", 'Tür, "west".png', "a;=1+1.png"]
    for name in names:
        Image.fromarray(dots.picture([])).save(tmp_path / "a.png")
        (clip(tmp_path / name, 0, format="h264") if "264" in name else tmp_path / "a.png").rename(
            name
        )
    output = count(*names, "--csv")
    assert [row[0] for row in table(output)[1:]] == [*(f"'{n}" for n in names[:3]), *names[3:]]
    assert output.splitlines()[-1].startswith('"a;=1+1.png",')


@pytest.mark.parametrize(
    ("options", "at"),
    [
        (["--start", "2026-03-29 01:59:59", *BERLIN], "2026-03-29T03:00:01.000+02:00"),
        (["--start", "2026-07-01T08:00-04:00"], "2026-07-01T08:00:02.000-04:00"),
        (["--start", "2026-07-01T08:00Z", *BERLIN], "2026-07-01T10:00:02.000+02:00"),
        (["--timezone", "asia/tokyo"], "2026-12-31T22:40:02.000+09:00"),
    ],
)
def test_frames_are_chosen_by_fps_and_dated_by_start_and_timezone(count, tmp_path, options, at):
    name = clip(tmp_path / "20261231_224000.mp4", 1, 2, 3).name
    rows = table(count(name, "--csv", "--fps", "0.5", *options))
    assert (len(rows), rows[2][1:5]) == (3, ["2", "2.0", at, "3"])


def test_a_folders_videos_keep_their_distance_from_its_start(count, tmp_path):
    clip(tmp_path / "parts/out9.mp4", 1, 2)
    clip(tmp_path / "parts/out10.mp4", 3)
    rows = table(count("parts", "--csv", "--start", "2026-12-31T23:59:58Z"))[1:]
    assert [(row[0], row[2], row[3][11:19], row[4]) for row in rows] == [
        ("parts/out9.mp4", "0.0", "23:59:58", "1"),
        ("parts/out9.mp4", "1.0", "23:59:59", "2"),
        ("parts/out10.mp4", "0.0", "00:00:00", "3"),
    ]


def test_what_cannot_be_counted_is_named_and_the_rest_is_done(count, tmp_path, caplog):
    (tmp_path / "bad.mp4").write_text("no")
    clip(tmp_path / "bare.264", 1, 2, format="h264", rate=1000)
    clip(tmp_path / "no suffix", 4, format="mp4")
    paths = ("bad.mp4", "bare.264", "rtsp://u:s3cret@h/", "no suffix", "gone.mp4")
    assert count(*paths, status=1) == "4\tno suffix\t0\t0.000\t-\t-\n"
    assert [message[:47] for message in caplog.messages] == [
        "rtsp://h: this is a live camera, which needs `c",
        "bad.mp4: it is not a video, or is too damaged t",
        "bare.264: it is a bare stream with no timestamp",
        "no suffix: it is not known when it was recorded",
        "gone.mp4: No such file or directory",
    ]
    rows = table(count("bare.264", "--csv", "--recorded-fps", "4"))[1:]
    assert [(row[2], row[4]) for row in rows] == [("0.0", "1"), ("0.25", "2")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--json", "--csv"], "not both"),
        (["--fps", "0"], "--fps: must be a number above 0"),
        (["--recorded-fps", "nan"], "--recorded-fps: must be a number above 0"),
        (["--start", "last night"], "--start: must be a date and time"),
        (["--timezone", "Berlim"], "--timezone: unknown time zone; did you mean 'Europe/Berlin'"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_is_loaded(count, options, message):
    with pytest.raises(InputError, match=message):
        count("a.mp4", *options)
    assert count.loads == 0


def test_rows_are_printed_as_they_come_and_not_kept(count, tmp_path, monkeypatch):
    rows, progress = weakref.WeakSet(), []

    def note(row):
        rows.add(row)
        progress.append((count.pictures - row.frame, len(rows)))

    monkeypatch.setattr("pipeline.cli.count_rows.print_json", note)
    count(clip(tmp_path / "a.mp4", *[3, 4] * 30).name, "--json")
    ahead, kept = np.max(progress, 0)
    assert (len(progress), kept, ahead < 15) == (60, 1, True)


def test_the_real_command_counts_a_video_beside_an_image(tmp_path, clips, counter):
    Image.fromarray(scenes.picture(20)).save(image := tmp_path / "a.png")
    rows = table(crowdwatch("count", clips[5], image, "--csv", "--fps", 1).stdout)[1:]
    assert [(row[1], int(row[4])) for row in rows[:2]] == [
        (n, scenes.about(5)) for n in ("0", "10")
    ]
    assert rows[-1][4] == str(counter(read_image(image)).count)
