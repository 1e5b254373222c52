"""Door totals, occupancy, waits and the report, in headless Chromium, against a real run."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from tests.support import doors, dots
from tests.support.browsing import scrolls_sideways

GATE = {
    "source": "${SOURCE}",
    "lines": doors.DOOR,
    "zones": {"queue": {"polygon": [[0, 0.85], [1, 0.85], [1, 1], [0, 1]], "dwell": True}},
}
SETTINGS = {
    "redis": "${REDIS}",
    "timezone": doors.zone_at_noon(),
    "offline_alert_s": 600,
    "web": {"port": 0},
    "cameras": {"gate": GATE},
    "groups": {"hall": {"doors": ["gate/door"], "capacity": 500}},
}


@pytest.fixture(scope="module")
def site(start_shared_site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("walkers")
    still = dots.clip(folder / "still.mp4", lambda time: dots.crowd(1, time) - (0, 125), 2)
    site = start_shared_site(yaml.safe_dump(SETTINGS), still)
    walking = doors.walkers(folder / "walking.mp4", 2, -1)
    site.door, site.hall = doors.let_people_in(site.redis, site.camera, walking, still)
    return site


def test_the_wall_and_the_cameras_page_show_totals_occupancy_and_waits(site, visit, screen):
    entered, left = site.door["in_today"], site.door["out_today"]
    page = visit(site.run.dashboard, screen)
    expect(page.locator(".group")).to_contain_text(
        f"hall{site.hall['count']}of 500 inside · {entered} in, {left} out"
    )
    expect(page.locator(".footer")).to_have_text(
        f"queue: wait 0 s · door: {entered} in, {left} out today"
    )
    page.locator(".tile").click()
    for heading, value in {"Wait": "0 s", "In today": entered, "Out today": left}.items():
        expect(page.locator(f"td[data-heading='{heading}']")).to_have_text(str(value))
    assert not scrolls_sideways(page)


def test_the_report_opens_beside_the_wall_and_can_be_downloaded(site, visit):
    page = visit(site.run.dashboard)
    expect(page.locator(".count")).to_have_text("1")
    page.get_by_role("link", name="Report").click()
    page.get_by_role("button", name="Today").click()
    today = page.get_by_label("From").input_value()[:10]
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Open the report").click()
    expect(popup.value.locator("body")).to_contain_text("hall")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == f"report_{today}_0000.html"
    page.get_by_label("To", exact=True).fill("2020-01-01T00:00")
    expect(page.locator(".report .error")).to_have_text("The end must be after the start.")


def test_occupancy_is_uncertain_after_an_outage_until_it_is_corrected(site, visit):
    page = visit(f"{site.run.dashboard}/#/camera/gate")
    site.camera.stop()
    expect(page.locator(".state")).to_contain_text("OFFLINE")
    expect(page.locator("td[data-heading='In today']")).to_have_text(str(site.door["in_today"]))
    page.get_by_role("link", name="Wall").click()
    expect(page.locator(".doubt")).to_have_text(re.compile("UNCERTAIN: gate.* not watched"))
    site.camera.start()
    page.locator(".group").click()
    expect(page.locator(".doubt")).to_have_text(re.compile(r"UNCERTAIN for \d"))
    page.get_by_label("People inside now").fill("120")
    page.keyboard.press("Enter")
    expect(page.locator(".total")).to_have_text("120")
    expect(page.locator(".doubt")).to_be_hidden()
    expect(page.locator(".summary b")).to_have_text("120")
