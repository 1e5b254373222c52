"""An installer on the Check the count page, in headless Chromium, against a real run."""

from playwright.sync_api import expect

from ehnet.data.labels import read_examples
from tests.support.browsing import point_at

CONFIG = """\
redis: ${REDIS}
web: {port: 0}
cameras:
  gate:
    source: ${SOURCE}
"""


def test_a_corrected_still_is_saved_and_gives_the_error(start_site, visit):
    site = start_site(CONFIG)
    site.redis.wait_for_counts("gate")
    page = visit(f"{site.run.dashboard}/#/check/gate")
    expect(page.locator(".head")).to_have_count(5)
    point_at(page, [(0.05, 0.05)])
    page.get_by_role("button", name="Save as a label").click()
    expect(page.locator(".editor")).to_contain_text("off by 1.0 on average, with a bias of -1.0")
    (example,) = read_examples(site.folder / "state" / "labels")
    assert len(example.points) == 6
