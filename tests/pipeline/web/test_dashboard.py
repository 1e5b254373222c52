"""An operator on the wall, a camera's page and the alert log, in Chromium, against a real run."""

import csv
import io
import re
import time
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
import yaml
from PIL import Image
from playwright.sync_api import expect

from pipeline.messages.alert import AlertEvent
from pipeline.simulation.camera import floor_rectangle
from pipeline.storage.alert_log import AlertLog
from tests.support import dots, scenes, wait_until
from tests.support.browsing import scrolls_sideways, smallest_text_px
from tests.support.running import call

NAME, ZONE = "<b>gate & 1", "=stairs <i>"
NAME_IN_URL = "%3Cb%3Egate%20%26%201"
GATE = {
    "source": "${SOURCE}",
    "ground": floor_rectangle(scenes.CAMERA, (0, 7.5), (7, 5)),
    "zones": {ZONE: {"polygon": floor_rectangle(scenes.CAMERA, (0, 7), (4, 3))["image"]}},
    "alerts": [{"above": 30, "for": 0, "clear_for": 0}],
}
SETTINGS = {
    "redis": "${REDIS}",
    "state_dir": "${STATE}",
    "timezone": "Europe/Berlin",
    "web": {"port": 0},
    "cameras": {NAME: GATE, "bare": {"source": "${SOURCE}", "fps": 1}},
}
ELSEWHERE = {"timezone_id": "America/Los_Angeles", "locale": "en-GB"}


@pytest.fixture(scope="module")
def site(start_shared_site, tmp_path_factory, dot_clips):
    """Its log has an old alert that lasted over a change of the clocks. It has just seen 44."""
    state = tmp_path_factory.mktemp("state")
    about = {"id": "0" * 32, "camera": "bare", "metric": "count", "threshold": 18}
    raised = AlertEvent(event="raised", value=19.5, at="2024-03-29T14:00:00.000Z", **about)
    log = AlertLog(state)
    log.record(raised, [])
    log.record(
        replace(raised, event="acknowledged", note="seen", at="2024-03-29T14:04:10.000Z"), []
    )
    log.record(replace(raised, event="cleared", note="seen", at="2024-03-31T16:05:00.000Z"), [])
    log.stop(20)
    site = start_shared_site(yaml.safe_dump(SETTINGS), STATE=str(state))
    site.redis.wait_for_counts(NAME, 10)
    site.camera.clip = dots.crowd_clip(site.folder / "44.mp4", lambda _: 44, 2)
    wait_until(site.redis.events)
    site.camera.clip = dot_clips[5]
    wait_until(lambda: "cleared" in site.redis.events())
    return site


def open_gate(site, visit, screen="desktop"):
    return visit(f"{site.run.dashboard}/#/camera/{NAME_IN_URL}", screen, **ELSEWHERE)


def test_a_tile_has_its_name_as_text_and_points_that_can_be_seen(site, visit, screen):
    page = visit(site.run.dashboard, screen)
    tile = page.locator(".tile", has_text=NAME)
    expect(tile.locator(".count")).to_have_text("5")
    expect(tile.locator(".cover")).to_be_hidden()
    red, green, _ = np.int16(Image.open(io.BytesIO(tile.locator("img").screenshot()))).T[:3]
    point_area_px = (green - red > 60).sum() / 5
    assert point_area_px > 20
    expect(tile.locator(".labels span")).to_have_text(f"{ZONE}: 5")
    expect(tile.locator(".labels span")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("where", ["", f"camera/{NAME_IN_URL}", "alerts", "report"])
def test_a_phone_shows_no_tiny_text_and_does_not_scroll_sideways(site, visit, where):
    page = visit(f"{site.run.dashboard}/#/{where}", "phone")
    expect(
        page.locator(".wall .peak, .chart text, .entry, .report option + *").first
    ).to_be_attached()
    assert smallest_text_px(page) >= 12
    assert not scrolls_sideways(page)


def test_a_camera_shows_only_the_figures_that_it_has(site, visit):
    page = visit(f"{site.run.dashboard}/#/camera/bare")
    expect(page.locator(".count")).to_have_text("5")
    expect(page.locator("section:visible h2")).to_have_text(["History", "How this view is counted"])
    assert "–" not in page.locator("main").inner_text()
    assert page.locator("table:visible").count() == 0

    page = open_gate(site, visit)
    expect(page.locator(".plan circle")).to_have_count(5)
    expect(page.locator("th:visible")).to_have_text(
        ["Zone", "People", "Mean /m²", "Peak /m²", "Level"]
    )
    expect(page.locator("td").first).to_have_text(ZONE)


def test_every_period_shows_the_peak_and_its_time_as_in_the_csv(site, visit, screen):
    page = open_gate(site, visit, screen)
    expect(page.locator(".summary b")).to_have_text("44")
    names = set()
    for period in ("Hour", "Week"):
        page.get_by_label("Period").select_option(period)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").click()
        names.add(download.value.suggested_filename)
        rows = csv.DictReader(download.value.path().open(encoding="utf-8-sig"))
        at = next(row["count_max_at"] for row in rows if row["count_max"] == "44")
        assert at.endswith(("+01:00", "+02:00"))
        day = datetime.fromisoformat(at).day
        expect(page.locator(".summary")).to_have_text(
            re.compile(f"Peak 44 on .* {day} .*, {at[11:19]}")
        )
    assert len(names) == 2
    assert all(re.fullmatch(r"b-gate-1_\d{4}-\d\d-\d\d_\d{4}\.csv", name) for name in names)

    # The chart's line reaches the peak, and pointing there reads it out.
    peak, line = (page.locator(f".chart .{part}") for part in ("peak", "highest"))
    assert line.evaluate("(line) => line.getBBox().y") == pytest.approx(
        float(peak.get_attribute("cy"))
    )
    peak.hover(force=True) if screen == "desktop" else peak.tap(force=True)
    expect(page.locator(".readout")).to_contain_text(f"highest 44 at {at[11:19]}, mean ")
    page.locator(".chart").press("Home")
    expect(page.locator(".readout")).to_contain_text("for 10 min: no data")


def test_the_charts_steps_do_not_move_between_requests(site):
    def steps():
        reply = call(site.run, f"/api/cameras/{NAME_IN_URL}/history?minutes=1440")[1]
        return {step["start"] for step in reply["steps"]}

    before = steps()
    time.sleep(1.1)
    assert len(steps() - before) <= 1


def test_a_failed_request_is_explained_and_leaves_no_chart_under_the_new_label(site, visit):
    page = open_gate(site, visit)
    expect(page.locator(".chart .highest")).to_be_attached()
    page.route("**/history?*", lambda route: route.abort())
    page.get_by_label("Zone").select_option(ZONE)
    assert page.locator(".chart *").count() == 0
    failure = "The history could not be loaded. The server cannot be reached."
    expect(page.locator(".summary")).to_have_text(failure)
    page.unroute_all()
    expect(page.locator(".chart .highest")).to_be_attached()
    page.get_by_label("Measure").select_option("Peak density")
    expect(page.locator(".summary b")).to_contain_text("/m²")


def test_an_alert_of_two_days_has_its_dates_and_durations_in_the_sites_time(site, visit, screen):
    page = visit(f"{site.run.dashboard}/#/alerts", screen, **ELSEWHERE)
    entry = page.locator(".entry").last
    expect(entry.locator("h2")).to_have_text("▲ WARNING bare: count 20 (limit 18)")
    expect(entry.locator("dt")).to_have_text(["Raised", "Acknowledged", "Cleared"])
    expect(entry.locator("dd")).to_have_text(
        [
            "Fri, 29 Mar 2024, 15:00:00",
            "Fri, 29 Mar 2024, 15:04:10, after 4 min 10 sseen",
            "Sun, 31 Mar 2024, 18:05:00, having lasted 2 d 2 h",
        ]
    )
    expect(entry.locator(".evidence")).to_have_text(
        "The clip has expired: recordings.max_days is 7."
    )


def test_a_recent_alert_has_a_clip_that_plays(site, visit):
    page = visit(f"{site.run.dashboard}/#/alerts")
    expect(page.locator(".entry").first).to_contain_text("Nobody acknowledged it.")
    video = page.locator("video")
    video.evaluate("video => video.play()")
    wait_until(lambda: video.evaluate("video => video.currentTime") > 0.3)
    assert 5 < video.evaluate("video => video.duration") < 16


def test_a_page_with_an_unsent_note_asks_before_it_is_left(site, visit):
    page = visit(f"{site.run.dashboard}/#/alerts")
    page.get_by_role("button", name="Add note").last.click()
    page.keyboard.type("half a thought")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Wall").click()
    expect(page).to_have_url(re.compile("/#/alerts$"))
    expect(page.get_by_label("Note").last).to_have_value("half a thought")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("link", name="Wall").click()
    expect(page.locator(".tile")).to_have_count(2)
