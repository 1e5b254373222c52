"""Nothing old is shown as current, and a tab in the background keeps watch."""

import signal
import time

import pytest
import yaml
from playwright.sync_api import expect

from pipeline.simulation.camera import floor_rectangle
from tests.support import scenes, wait_until
from tests.support.plain_chromium import PlainChromium

GATE = {
    "source": "${SOURCE}",
    "ground": floor_rectangle(scenes.CAMERA, (0, 7.5), (7, 5)),
    "zones": {"floor": {"polygon": floor_rectangle(scenes.CAMERA, (0, 7), (4, 3))["image"]}},
    "alerts": [{"above": 30, "for": 0, "clear_for": 0, "severity": "critical"}],
}
SETTINGS = {
    "redis": "${REDIS}",
    "web": {"port": 0},
    "offline_alert_s": 600,
    "cameras": {"gate": GATE, "hall": {"source": "${SOURCE}"}},
}
RECORD_TONES = """
window.tones = [];
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (...when) {
    tones.push(this.frequency.value);
    start.apply(this, when);
};
"""


@pytest.fixture(scope="module")
def site(start_shared_site):
    return start_shared_site(yaml.safe_dump(SETTINGS))


def hold_pictures(page):
    page.route("**/api/pictures", lambda route: route.abort())


def test_a_tile_that_is_scrolled_back_to_is_marked_old_until_its_picture_comes(site, visit):
    page = visit(site.run.dashboard, "phone", viewport={"width": 390, "height": 220})
    gate = page.locator("[data-camera=gate]")
    expect(page.locator(".count")).to_have_text(["5", "5"])
    expect(gate.locator(".cover")).to_be_hidden()
    page.locator("main").evaluate("(main) => main.scrollTo(0, main.scrollHeight)")
    expect(gate.locator(".cover")).to_have_text("OLD PICTURE")
    expect(gate.locator(".cover")).to_be_visible()
    hold_pictures(page)
    gate.scroll_into_view_if_needed()
    expect(gate.locator(".cover")).to_be_in_viewport()
    page.unroute_all()
    expect(gate.locator(".cover")).to_be_hidden()


def test_a_camera_that_returns_does_not_bring_its_old_picture_back(site, visit, screen):
    page = visit(f"{site.run.dashboard}/#/camera/gate", screen)
    expect(page.locator(".plan circle")).to_have_count(5)
    site.camera.stop()
    expect(page.locator(".old .cover")).to_have_text("OFFLINENo count")
    expect(page.locator(".count")).to_have_text("–")
    expect(page.locator(".plan circle")).to_have_count(0)
    hold_pictures(page)
    site.camera.start()
    expect(page.locator(".count")).to_have_text("5")
    expect(page.locator(".old .cover")).to_have_text("OLD PICTURE")
    page.unroute_all()
    expect(page.locator(".cover")).to_be_hidden()


def test_a_server_that_hangs_leaves_no_figure_picture_or_plan_as_current(site, visit, screen):
    page = visit(f"{site.run.dashboard}/#/camera/gate", screen)
    expect(page.locator(".plan circle")).to_have_count(5)
    expect(page.locator(".cover")).to_be_hidden()
    site.run.process.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#lost")).to_be_in_viewport()
        assert page.locator(".plan circle").count() == 0
        assert page.locator(".old .cover").text_content() == "NO CONNECTIONNo count"
        assert set(page.locator(".count, td[data-heading]").all_text_contents()) == {"–"}
    finally:
        site.run.process.send_signal(signal.SIGCONT)
    expect(page.locator(".plan circle")).to_have_count(5)
    expect(page.locator(".cover")).to_be_hidden()


def test_a_tab_long_in_the_background_sounds_and_comes_back_current(
    site, dot_clips, tmp_path, cleanup
):
    tab = PlainChromium(tmp_path)
    cleanup(tab.close)

    def shown(selector):
        found = f"[...document.querySelectorAll('{selector}')]"
        return tab.evaluate(f"{found}.map((each) => each.textContent)")

    tab.send("Page.navigate", url=site.run.dashboard)
    wait_until(lambda: shown(".count") == ["5", "5"] and not shown(".old"))
    tab.evaluate(RECORD_TONES + "setInterval(() => (window.tickedAt = Date.now()), 20)")
    tab.click(30, 20)
    wait_until(lambda: shown("#sound[hidden]"))
    tab.hide()
    # After a minute, Chromium runs a hidden page's own timers only once a minute.
    while not tab.evaluate("document.hidden && Date.now() - tickedAt > 3000"):
        assert tab.evaluate("performance.now()") < 400_000, "the tab was never slowed"
        time.sleep(1)
    assert len(shown(".old")) == 2

    site.camera.clip = dot_clips[50]
    wait_until(lambda: tab.evaluate("tones.includes(988)"), 20)
    assert tab.evaluate("document.title") == "▲ 1 crowdwatch"
    tab.show()
    wait_until(lambda: shown(".count") == ["50", "50"] and not shown(".old"))
