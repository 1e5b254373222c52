"""An operator and an installer in headless Chromium, against a real run."""

import os
import re

import pytest
from playwright.sync_api import expect

from ehnet.data.labels import read_examples
from pipeline.simulation.camera import floor_rectangle
from tests.support import scenes, wait_until

NAME = "<b>gate & 1"
CONFIG = """\
# The north side.
redis: {redis}
web:
  port: 0
  password: ${{WEB_PASSWORD}}  # from the vault
cameras:
  "<b>gate & 1":
    source: {source}
    alerts:
      - above: 30  # agreed with the safety officer
        for: 0.5
        severity: critical
"""
expect.set_options(timeout=20_000)


def point_at(page, places):
    canvas = page.locator(".canvas")
    box = canvas.bounding_box()
    for x, y in places:
        canvas.click(position={"x": x * box["width"], "y": y * box["height"]})


def test_a_shift_in_the_control_room(
    browser, redis, rtsp_server, publish, start_dot_run, dot_clips, tmp_path
):
    server = rtsp_server()
    camera = publish(dot_clips[5], server.url("gate"))
    config = CONFIG.format(redis=redis.url, source=server.url("gate"))
    run = start_dot_run(config, env=os.environ | {"WEB_PASSWORD": "open sesame"})
    page = browser.new_page(viewport={"width": 1280, "height": 1000})
    problems, hosts = [], set()
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: hosts.add(re.search(r"http://[^/]+", request.url)[0]))

    page.goto(run.dashboard)
    page.get_by_label("Password").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("wrong password")
    page.get_by_label("Password").fill("open sesame")
    page.keyboard.press("Enter")
    expect(page.locator(".tile h2")).to_have_text(NAME)
    expect(page.locator(".count")).to_have_text("5")
    expect(page.locator(".tile img")).not_to_have_js_property("naturalWidth", 0)

    page.locator(".tile").press("Enter")
    page.get_by_role("link", name="Set up").click()
    ground = floor_rectangle(scenes.CAMERA, (0, 7.5), (7, 5))
    page.get_by_role("button", name="Floor mark").click()
    point_at(page, ground["image"])
    for n, (x, y) in enumerate(ground["metres"]):
        page.get_by_label("x m").nth(n).fill(str(x))
        page.get_by_label("y m").nth(n).fill(str(y))
    page.get_by_role("button", name="Zone", exact=True).click()
    expect(page.locator(".editor [role=status]")).to_contain_text(
        re.compile(r"is (7\.9|8\.[01]) m high")
    )
    expect(page.locator(".grid")).to_have_attribute("d", re.compile("^M"))
    point_at(page, floor_rectangle(scenes.CAMERA, (0, 7), (4, 3))["image"])
    page.get_by_role("button", name="Finish").click()
    page.get_by_label("Zone name").fill("=stairs <i>")
    page.get_by_role("button", name="Save and apply").click()
    expect(page.locator(".editor [role=status]")).to_contain_text("Saved and applied")
    zone = redis.wait_for_counts(NAME)["zones"]["=stairs <i>"]
    assert zone["count"] == 5
    assert zone["area_m2"] == pytest.approx(12, rel=0.05)
    assert run.config.read_text().startswith(config)

    page.get_by_role("link", name="Check the count").click()
    expect(page.locator(".head")).to_have_count(5)
    point_at(page, [(0.05, 0.05)])
    page.get_by_role("button", name="Save as a label").click()
    expect(page.locator(".editor")).to_contain_text("off by 1.0 on average, with a bias of -1.0")
    (example,) = read_examples(tmp_path / "state" / "labels")
    assert len(example.points) == 6

    page.get_by_role("link", name="Live").click()
    expect(page.locator(".plan circle").first).to_be_visible()
    expect(page.locator("td").first).to_have_text("=stairs <i>")
    page.get_by_label("Zone").select_option("=stairs <i>")
    expect(page.get_by_role("link", name="Download CSV")).to_have_attribute(
        "href", re.compile("stairs")
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert f",{NAME},'=stairs <i>," in download.value.path().read_text()

    page.get_by_role("link", name="Wall").click()
    wait_until(lambda: redis.counts(NAME)[-1]["pts"] > 11)
    camera.clip = dot_clips[50]
    expect(page.locator(".count")).to_have_text("50")
    expect(page.locator(".state")).to_contain_text("CRITICAL")
    page.get_by_label("Note").fill("<img src=x onerror=alert(1)>")
    page.keyboard.press("Enter")
    expect(page.locator("#banner")).to_contain_text("acknowledged: <img src=x")
    wait_until(lambda: redis.events() == ["raised", "acknowledged"])

    page.get_by_role("link", name="Alerts").click()
    video = page.locator("video").first
    video.evaluate("video => video.play()")
    wait_until(lambda: video.evaluate("video => video.currentTime") > 0.3)
    assert video.evaluate("video => video.duration") == pytest.approx(15, abs=1)

    page.get_by_role("link", name="Wall").click()
    camera.stop()
    expect(page.locator(".cover")).to_have_text("OFFLINENo count")
    expect(page.locator(".count")).to_have_text("–")
    run.stop()
    expect(page.locator("#lost")).to_contain_text("NO CONNECTION")
    assert not problems
    assert hosts == {run.dashboard}
