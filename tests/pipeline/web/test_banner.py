"""An operator with open alerts, in headless Chromium, against a real run."""

import pytest
import yaml
from playwright.sync_api import expect

from tests.support import dots, wait_until
from tests.support.browsing import scrolls_sideways, smallest_text_px
from tests.support.running import call

QUICK = {"for": 0, "clear_for": 0}
WARNINGS = 6
RULES = [
    {"above": 10, "severity": "info"},
    *({"above": 20 + n} for n in range(WARNINGS)),
    {"above": 40, "severity": "critical"},
]
SETTINGS = {
    "redis": "${REDIS}",
    "web": {"port": 0},
    "cameras": {"gate": {"source": "${SOURCE}", "alerts": [rule | QUICK for rule in RULES]}},
    "groups": {"hall": {"zones": ["gate"], "alerts": [{"above": 55} | QUICK]}},
}
OPEN_AT = {5: 0, 12: 1, 15: 1, 30: 1 + WARNINGS, 50: 2 + WARNINGS, 60: 3 + WARNINGS}
"""How many alerts are open with each number of people."""


@pytest.fixture(scope="module")
def site(start_shared_site):
    return start_shared_site(yaml.safe_dump(SETTINGS))


def open_alerts(site):
    return call(site.run, "/api/site")[1]["alerts"]


@pytest.fixture(scope="module")
def crowd(site, tmp_path_factory):
    """Puts that many people in view, and waits for their alerts."""
    folder = tmp_path_factory.mktemp("crowds")
    clips = {n: dots.crowd_clip(folder / f"{n}.mp4", lambda _, n=n: n, 2) for n in OPEN_AT}

    def show(count):
        site.camera.clip = clips[count]
        wait_until(lambda: site.redis.wait_for_counts("gate", 1)["count"] == count)
        wait_until(lambda: len(open_alerts(site)) == OPEN_AT[count])

    return show


@pytest.fixture(autouse=True)
def _start_calm(crowd):
    crowd(5)


def steps_of(site, alert_id):
    alert = next(each for each in call(site.run, "/api/alerts")[1] if each["id"] == alert_id)
    return [(step["event"], step["note"]) for step in alert["steps"]]


def test_hidden_alerts_have_a_cue_and_a_critical_one_comes_into_view(site, crowd, visit, screen):
    crowd(30)
    page = visit(f"{site.run.dashboard}/#/camera/gate", screen)
    rows, cue = page.locator(".alert"), page.locator("#more")
    expect(rows).to_have_count(7)
    hidden = {"desktop": "3 more: 2 warning, 1 info", "phone": "5 more: 4 warning, 1 info"}
    expect(cue).to_have_text(f"↓ {hidden[screen]}")
    for _ in range({"desktop": 1, "phone": 3}[screen]):
        cue.click()
    expect(rows.last).to_be_in_viewport(ratio=0.95)
    page.locator(".readout").scroll_into_view_if_needed()
    expect(page.locator("h1")).not_to_be_in_viewport()

    crowd(50)
    expect(page.locator(".alert.critical")).to_be_in_viewport(ratio=0.95)
    assert smallest_text_px(page) >= 12
    assert not scrolls_sideways(page)


def test_a_second_click_does_not_acknowledge_the_alert_that_slides_up(site, crowd, visit, screen):
    crowd(30)
    page = visit(site.run.dashboard, screen)
    button = page.get_by_role("button", name="Acknowledge", exact=True).first
    # The page's own clock times the second click, so that a busy machine cannot make it late.
    button.evaluate(
        """(first) => {
            const {x, y, width, height} = first.getBoundingClientRect();
            new MutationObserver((_, observer) => {
                const target = document.elementFromPoint(x + width / 2, y + height / 2);
                if (target === first || target.textContent !== "Acknowledge") return;
                observer.disconnect();
                window.slips = [1, 2].map((detail) => target.dispatchEvent(
                    new MouseEvent("click", {detail, bubbles: true, cancelable: true})));
            }).observe(document.getElementById("banner"), {childList: true});
        }"""
    )
    button.dblclick() if screen == "desktop" else button.tap()
    assert wait_until(lambda: page.evaluate("window.slips")) == [False, False]
    button.click()
    expect(page.locator(".alert:not(.new)")).to_have_count(2)
    assert [alert["event"] for alert in open_alerts(site)].count("acknowledged") == 2


def test_a_note_is_kept_when_its_alert_clears_and_more_can_be_added(site, crowd, visit, screen):
    crowd(12)
    alert = open_alerts(site)[0]["id"]
    page = visit(site.run.dashboard, screen)
    page.get_by_label("Note").fill("stewards")
    crowd(5)
    expect(page.locator(".alert")).to_contain_text("This alert has closed.")
    page.keyboard.type(" sent")
    page.keyboard.press("Enter")
    expect(page.locator(".alert")).to_have_count(0)

    page.get_by_role("link", name="Alerts").click()
    entry = page.locator(".entry").first
    entry.get_by_role("button", name="Add note").click()
    page.keyboard.type("<img src=x onerror=alert(1)>")
    page.keyboard.press("Enter")
    expect(entry.locator("q")).to_have_text(["stewards sent", "<img src=x onerror=alert(1)>"])
    assert [event for event, _ in steps_of(site, alert)] == ["raised", "cleared", "note", "note"]


def test_a_note_is_kept_when_a_colleague_acknowledges_or_sending_fails(site, crowd, visit):
    crowd(12)
    alert = open_alerts(site)[0]["id"]
    page = visit(site.run.dashboard)
    page.get_by_label("Note").fill("mine")
    call(site.run, f"/api/alerts/{alert}/acknowledge", "POST", {"note": "theirs"})
    expect(page.locator(".alert")).to_contain_text("✓ acknowledged: theirs")
    page.route("**/notes", lambda route: route.abort(), times=1)
    page.keyboard.press("Enter")
    expect(page.locator(".failure")).to_have_text("Not sent. The server cannot be reached.")
    page.keyboard.press("Enter")
    expect(page.locator(".alert")).to_contain_text("✓ acknowledged: theirs · mine")
    assert steps_of(site, alert)[1:] == [("acknowledged", "theirs"), ("note", "mine")]


def test_info_has_one_name_and_its_own_colour_and_the_value_is_the_present_one(site, crowd, visit):
    crowd(12)
    page = visit(site.run.dashboard)
    expect(page.locator(".alert .what")).to_have_text("△ INFO gate: count now 12 (limit 10)")
    expect(page.locator(".tile .state")).to_have_text("△ INFO")
    crowd(15)
    expect(page.locator(".alert .text")).to_have_text("gate: count now 15 (limit 10)")
    crowd(50)
    expect(page.locator(".alert")).to_have_count(8)
    colours = "(rows) => new Set(rows.map((row) => getComputedStyle(row).backgroundColor)).size"
    assert page.locator(".alert").evaluate_all(colours) == 3


def test_a_groups_alert_marks_its_total(site, crowd, visit):
    page = visit(site.run.dashboard)
    expect(page.locator(".group")).to_have_text("hall5people")
    crowd(60)
    expect(page.locator(".group.warning")).to_have_text("▲ WARNINGhall60people")
