"""A real run whose camera is blinded over an open alert, is killed, and has its view accepted."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support import blindings, dots, scenes, wait_until
from tests.support.running import call, crowdwatch

RULE = {"above": 30, "for": 0.5, "clear_for": 1}
CORNER = [[0, 0], [0.1, 0], [0.1, 0.1], [0, 0.1]]


@pytest.fixture
def blinded(tmp_path, redis, rtsp_server, publish, start_dot_run, dot_clips):
    def start(blinding):
        """Returns the run, once the fault's alert is open."""
        pictures = [blinding(dots.picture(dots.crowd(50, n / 10)), 1) for n in range(20)]
        options = {"g": "5", "preset": "ultrafast", "x264-params": "repeat-headers=1"}
        clip = scenes.encode(tmp_path / "blind.mp4", np.uint8(pictures), options=options)
        server = rtsp_server()
        publisher = publish(dot_clips[50], server.url("gate"))
        camera = {"source": server.url("gate"), "alerts": [RULE], "hide": [CORNER]}
        run = start_dot_run({"redis": redis.url, "web": {"port": 0}, "cameras": {"gate": camera}})
        wait_until(redis.alerts)
        redis.wait_for_counts("gate", 5)
        assert call(run, "/api/cameras/gate/accept-view", "POST")[0] == 409
        publisher.clip = clip
        wait_until(lambda: redis.alerts("health"))
        return run

    return start


def story(redis):
    return [(event["event"], event["fault"] or event["metric"]) for event in redis.alerts()]


def shades_shown(run):
    jpeg = call(run, "/api/cameras/gate/picture.jpg?view=plain")[1]
    return np.ptp(np.asarray(Image.open(io.BytesIO(jpeg)).convert("L")))


def test_a_cover_outlasts_kill_9_and_an_acknowledgement_and_the_command_accepts_it(blinded, redis):
    run = blinded(blindings.banner(0.7, colour=(40, 90, 200)))
    crowdwatch("acknowledge", redis.alerts()[1]["id"], "--redis", redis.url)
    run.kill()
    run.start()
    wait_until(lambda: run.log.count("gate is degraded") == 2)
    # The rule and the fault's own alert would each have cleared within this many statuses.
    for _ in range(3):
        last = redis.key("status:gate")["at"]
        wait_until(lambda last=last: redis.key("status:gate")["at"] != last)
    before = [("raised", "count"), ("raised", "covered"), ("acknowledged", "covered")]
    assert story(redis) == before
    assert not redis.key("latest:gate")

    refusal = crowdwatch("accept-view", "hall", "--redis", redis.url, status=2).stderr
    assert "no alert about the view of 'hall' is open" in refusal
    crowdwatch("accept-view", "gate", "--redis", redis.url)
    wait_until(lambda: "cleared" in redis.events())
    assert story(redis) == [*before, ("cleared", "covered"), ("cleared", "count")]
    assert redis.state("gate") == "online"


def test_a_moved_camera_shows_nothing_hidden_until_its_alert_is_acknowledged(blinded, redis):
    run = blinded(blindings.knock(0.2))
    assert shades_shown(run) == 0
    assert call(run, f"/api/alerts/{redis.alerts()[1]['id']}/acknowledge", "POST")[0] == 200
    wait_until(lambda: "cleared" in redis.events("health"))
    assert story(redis)[1:] == [(event, "moved") for event in ("raised", "acknowledged", "cleared")]
    assert shades_shown(run) > 50


def test_the_dashboard_has_a_button_that_accepts_the_view(blinded, redis, visit):
    run = blinded(blindings.defocus(6))
    page = visit(run.dashboard)
    page.locator(".alert", has_text="blurred").get_by_label("Note").fill("cleaned")
    page.get_by_role("button", name="Accept the new view").click()
    expect(page.locator("dialog .cover")).to_be_hidden()
    page.get_by_role("button", name="Yes, accept it").click()
    wait_until(lambda: "cleared" in redis.events("health"))
    assert [fault for _, fault in story(redis) if fault != "count"] == ["blurred"] * 3
    assert redis.alerts("health")[1]["note"] == "cleaned"
    expect(page.get_by_role("button", name="Accept the new view")).to_have_count(0)
