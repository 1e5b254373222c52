"""An installer on the Set up page, in headless Chromium, against a real run."""

import re

import pytest
from playwright.sync_api import expect

from pipeline.simulation.camera import floor_rectangle
from tests.support import scenes
from tests.support.browsing import point_at

NAME = "<b>gate & 1"
CONFIG = """\
# The north side.
redis: ${REDIS}  # from the vault
web:
  port: 0
cameras:
  "<b>gate & 1":
    source: ${SOURCE}
    alerts:
      - above: 30  # agreed with the safety officer
"""


def test_floor_marks_and_a_zone_are_drawn_saved_and_applied(start_site, visit):
    site = start_site(CONFIG)
    site.redis.wait_for_counts(NAME)
    page = visit(site.run.dashboard, viewport={"width": 1280, "height": 1000})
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
    zone = site.redis.wait_for_counts(NAME)["zones"]["=stairs <i>"]
    assert zone["count"] == 5
    assert zone["area_m2"] == pytest.approx(12, rel=0.05)
    assert site.run.config.read_text().startswith(CONFIG)
