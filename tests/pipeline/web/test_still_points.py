"""A point that has not moved is offered on its camera's page, in headless Chromium."""

import sys

import pytest
from playwright.sync_api import expect

from tests.support import ROOT, dots
from tests.support.browsing import scrolls_sideways

CONFIG = """\
redis: ${REDIS}
web: {port: 0}
cameras:
  gate:
    source: ${SOURCE}
"""
HASTY = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
from pipeline.analysis import fixtures
from tests.support import dot_counter
fixtures.OFFER_AFTER_S, fixtures.CHECK_EVERY_S = 2, 0.5
dot_counter.main()
"""
TRIPOD = (480, 90)


@pytest.fixture(scope="module")
def site(start_shared_site, tmp_path_factory):
    def heads(time):
        return [TRIPOD, (60 + 100 * time, 280), (74 + 100 * time, 280)]

    clip = dots.clip(tmp_path_factory.mktemp("tripod") / "tripod.mp4", heads, 4)
    return start_shared_site(CONFIG, clip, command=[sys.executable, "-P", "-c", HASTY])


def test_a_still_point_is_marked_ignored_in_one_step_and_counted_again(site, visit, screen):
    page = visit(site.run.dashboard, screen)
    expect(page.locator(".cue")).to_have_text("◆ 1 not moving")
    page.locator(".tile").click()
    expect(page.locator(".fit p")).to_contain_text("The view is not fitted")
    expect(page.locator(".cover")).to_be_hidden()
    expect(page.locator(".marks i")).to_have_text("1")
    ring, box = (page.locator(part).bounding_box() for part in (".marks i", ".view img"))
    scale = min(box["width"] / 640, box["height"] / 360)
    for axis, side, from_middle in (
        ("x", "width", TRIPOD[0] - 320),
        ("y", "height", TRIPOD[1] - 180),
    ):
        wanted = box[axis] + box[side] / 2 + scale * from_middle
        assert ring[axis] + ring[side] / 2 == pytest.approx(wanted, abs=3)
    assert not scrolls_sideways(page)

    expect(page.locator(".count")).to_have_text("3")
    page.get_by_role("button", name="Ignore it").click()
    expect(page.locator(".count")).to_have_text("2")
    expect(page.locator(".cue")).to_be_hidden()
    page.get_by_role("button", name="Count it again").click()
    expect(page.locator(".count")).to_have_text("3")
