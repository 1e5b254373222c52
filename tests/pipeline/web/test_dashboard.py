"""An operator in headless Chromium, against a real run."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from pipeline.simulation.camera import floor_rectangle
from tests.support import scenes, wait_until

NAME, ZONE = "<b>gate & 1", "=stairs <i>"
CAMERA = {
    "source": "${SOURCE}",
    "ground": floor_rectangle(scenes.CAMERA, (0, 7.5), (7, 5)),
    "zones": {ZONE: {"polygon": floor_rectangle(scenes.CAMERA, (0, 7), (4, 3))["image"]}},
    "alerts": [{"above": 30, "for": 0.5, "severity": "critical"}],
}
SETTINGS = {"redis": "${REDIS}", "web": {"port": 0, "password": "open sesame"}}


@pytest.fixture(scope="module")
def site(start_shared_site):
    return start_shared_site(yaml.safe_dump(SETTINGS | {"cameras": {NAME: CAMERA}}))


@pytest.fixture
def page(site, visit):
    page = visit(site.run.dashboard)
    page.get_by_label("Password").fill("open sesame")
    page.keyboard.press("Enter")
    return page


def test_a_wrong_password_is_refused(site, visit):
    page = visit(site.run.dashboard)
    page.get_by_label("Password").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("wrong password")


def test_the_wall_shows_a_cameras_name_count_and_picture(page):
    expect(page.locator(".tile h2")).to_have_text(NAME)
    expect(page.locator(".count")).to_have_text("5")
    expect(page.locator(".tile img")).not_to_have_js_property("naturalWidth", 0)


def test_a_cameras_page_has_its_plan_zones_and_history(page):
    page.locator(".tile").press("Enter")
    expect(page.locator(".plan circle").first).to_be_visible()
    expect(page.locator("td").first).to_have_text(ZONE)
    page.get_by_label("Zone").select_option(ZONE)
    link = page.get_by_role("link", name="Download CSV")
    expect(link).to_have_attribute("href", re.compile("stairs"))
    with page.expect_download() as download:
        link.click()
    assert f",{NAME},'{ZONE}," in download.value.path().read_text()


def test_an_alert_is_acknowledged_with_a_note_and_has_a_clip(site, page, dot_clips):
    wait_until(lambda: site.redis.wait_for_counts(NAME)["pts"] > 11)
    site.camera.clip = dot_clips[50]
    expect(page.locator(".state")).to_contain_text("CRITICAL")
    page.get_by_label("Note").fill("<img src=x onerror=alert(1)>")
    page.keyboard.press("Enter")
    expect(page.locator("#banner")).to_contain_text("acknowledged: <img src=x")
    wait_until(lambda: site.redis.events() == ["raised", "acknowledged"])

    page.get_by_role("link", name="Alerts").click()
    video = page.locator("video").first
    video.evaluate("video => video.play()")
    wait_until(lambda: video.evaluate("video => video.currentTime") > 0.3)
    assert video.evaluate("video => video.duration") == pytest.approx(15, abs=1)


def test_a_lost_camera_and_a_lost_server_show_no_count(site, page):
    site.camera.stop()
    expect(page.locator(".cover")).to_have_text("OFFLINENo count")
    expect(page.locator(".count")).to_have_text("–")
    site.run.stop()
    expect(page.locator("#lost")).to_contain_text("NO CONNECTION")
