"""The page's error and fine-tuning, with the real model on small stills."""

import json
import os
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from ehnet.weights import load_weights
from pipeline.config.camera import Camera
from pipeline.config.orientation import Orientation
from pipeline.runtime.embedded_redis import free_port
from pipeline.tuning import runs, tuner
from pipeline.tuning.stills import StillsFolder, StillView
from pipeline.video.snapshot import to_jpeg
from tests.support import scenes, wait_until
from tests.support.installing import press
from tests.support.running import Run, call, crowdwatch

CONFIG = """\
redis: embedded
model: ${{MODEL}}  # too strict
device: cpu
web: {{port: 0}}
cameras:
  gate:
    source: rtsp://127.0.0.1:{port}/offline
    ignore: [[[0, 0], [0.4, 0], [0.4, 1], [0, 1]]]
  yard:
    source: rtsp://127.0.0.1:{port}/offline
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """It has eight stills, and starts with weights that find nobody."""
    folder, weights = tmp_path_factory.mktemp("site"), load_weights("fast")
    replace(weights, int8=replace(weights.int8, threshold=1.0)).save(folder / "strict.safetensors")
    stills = StillsFolder(folder / "state", "gate", Camera(source="rtsp://h/s"))
    for n, count in enumerate(range(20, 36, 2)):
        heads = scenes.painter().heads(scenes.crowd(count)) - (200, 80)
        heads = heads[((heads > 0) & (heads < (256, 192))).all(1)]
        picture = scenes.picture(count)[80:272, 200:456]
        stills.save(str(n), to_jpeg(picture), heads, StillView([], Orientation(0, 1.1)))
        os.utime(stills.path / f"{n}.jpg", (n, n))
    config = CONFIG.format(port=free_port())
    run = Run(folder, config, env=os.environ | {"MODEL": "strict.safetensors"})
    wait_until(lambda: call(run, "/api/cameras")[1])
    yield run
    run.kill()


def evaluated(folder, model):
    arguments = ["--model", model, "--device", "cpu", "--worst", 0, "--json"]
    return json.loads(crowdwatch("eval", folder, *arguments).stdout)


def test_a_run_shows_its_progress_at_the_lowest_priority_and_is_cancelled(site, visit):
    page = visit(f"{site.dashboard}/#/check/gate")
    press(page, "Fine-tune")
    expect(page.get_by_role("progressbar")).to_be_visible()
    (job,) = wait_until(lambda: [c for c in site.children() if "tuning.job" in str(c.cmdline())])
    wait_until(lambda: job.nice() == 19)
    assert call(site, "/api/fine-tuning", "POST")[1] == {
        "detail": "Fine-tuning is already running."
    }
    press(page, "Cancel")
    expect(page.locator(".fine-tuning")).to_contain_text("was cancelled.", timeout=120_000)
    assert not job.is_running()
    assert not list((site.config.parent / "state" / "models").iterdir())


def test_new_weights_are_judged_used_and_taken_back_and_the_error_is_that_of_eval(
    site, visit, monkeypatch
):
    config, state = site.config.read_text(), site.config.parent / "state"
    page = visit(f"{site.dashboard}/#/check/gate")
    old = wait_until(lambda: "mae" in (got := call(site, "/api/cameras/gate/stills")[1]) and got)
    assert old["mae"] == -old["bias"] == old["people"] / 8 > 5
    expect(page.locator(".error-figures b")).to_have_text(f"{old['mae']:.1f}")

    # At the lowest priority, the run would wait for all the other tests on this machine.
    monkeypatch.setattr(tuner, "_give_way", lambda pid: None)
    stills, stages = {"gate": [f"gate/{n}.jpg" for n in range(8)]}, []
    running = tuner.Tuner(state)
    running.start(runs.plan(stills, old["model"], 2))
    wait_until(lambda: stages.append(running.progress.stage) or not running.is_running, 900)
    assert {"training", "quantising"} < set(stages)
    assert running.progress == tuner.Progress(stage="idle")
    result = call(site, "/api/fine-tuning")[1]["result"]
    before, after = (result["outcome"]["overall"][when] for when in ("before", "after"))
    assert before == sum(still["labelled"] for still in old["saved"][6:]) / 2 > after
    expect(page.locator(".fine-tuning")).to_contain_text(
        f"learnt from 6 stills. On 2 others, the error went from {before:.1f} to {after:.1f}."
    )

    expect(page.locator(".fine-tuning")).to_contain_text("Their effect on yard is not known.")

    press(page, "Use the new weights")
    expect(page.locator(".error-figures")).to_contain_text("was trained on 6 of them")
    path = os.path.relpath(result["weights"], site.config.parent)
    assert site.config.read_text() == config.replace("${MODEL}", path)
    new = call(site, "/api/cameras/gate/stills")[1]
    scores = evaluated(new["folder"], new["model"])
    assert (new["mae"], new["bias"]) == (scores["mae"], scores["bias"])
    assert after == sum(abs(s["found"] - s["labelled"]) for s in new["saved"][6:]) / 2
    expect(page.locator(".error-figures b")).not_to_have_text(f"{old['mae']:.1f}")

    press(page, "Go back")
    expect(page.locator(".error-figures b")).to_have_text(f"{old['mae']:.1f}")
    assert site.config.read_text() == config
