"""An installer adding rules and cameras, in headless Chromium, against a real run."""

import base64
import re
from http.server import BaseHTTPRequestHandler

import pytest
from playwright.sync_api import expect

from tests.support import wait_until
from tests.support.browsing import scrolls_sideways, smallest_text_px
from tests.support.installing import press, reconfigure
from tests.support.running import call

CONFIG = """\
redis: ${REDIS}
web: {port: 0}
cameras:
  gate:
    source: ${SOURCE}
    zones:
      queue: {polygon: [[0, 0], [1, 0], [1, 1], [0, 1]], area_m2: 10}
    alerts:
      - above: ${LIMIT}  # agreed with the safety officer
        during: Sat
"""
PASSWORD = "p@ss #${LIMIT}"


@pytest.fixture(scope="module")
def shared_site(start_shared_site):
    site = start_shared_site(CONFIG, LIMIT="30")
    site.redis.wait_for_counts("gate")
    return site


@pytest.fixture
def site(shared_site):
    reconfigure(shared_site, CONFIG)
    return shared_site


def rules(page):
    return page.locator(".rules span")


def test_a_rule_is_added_raises_its_alert_and_is_deleted(site, visit, screen):
    page, earlier = visit(f"{site.run.dashboard}/#/camera/gate", screen), len(site.redis.alerts())
    page.get_by_role("link", name="Alert rules").click()
    press(page, "Add a rule")
    page.get_by_label("Where").select_option("Zone: queue")
    page.get_by_label("Measure").select_option("Mean density")
    page.get_by_label("Severity").select_option("Critical")
    page.get_by_label("Level (people/m²)").fill("0.25")
    page.get_by_label("Seconds to rise").fill("0.2")
    press(page, "Save and apply")
    expect(rules(page)).to_have_text(
        [
            "1. Warning: people above 30, Sat",
            '2. Critical: mean density in "queue" above 0.25 people/m²',
        ]
    )
    added = "      - {zone: queue, metric: density, above: 0.25, for: 0.2, severity: critical}\n"
    assert site.run.config.read_text() == CONFIG + added
    (alert,) = wait_until(lambda: site.redis.alerts()[earlier:])
    assert (alert["zone"], alert["value"], alert["severity"]) == ("queue", 0.5, "critical")
    page.get_by_role("button", name="Delete").last.click()
    press(page, "Delete it")
    expect(rules(page)).to_have_count(1)
    assert site.run.config.read_text() == CONFIG
    wait_until(lambda: site.redis.alerts()[-1]["event"] == "ended")


def test_hours_are_changed_beside_a_colleagues_new_rule_and_mistakes_are_explained(site, visit):
    page = visit(f"{site.run.dashboard}/#/rules/gate")
    press(page, "Change")
    colleagues = "      - {zone: queue, metric: wait_s, above: 600}\n"
    reconfigure(site, CONFIG + colleagues)
    page.get_by_label("Hours").fill("Sat; Mun 22:00-05:00")
    press(page, "Save and apply")
    expect(page.locator("form .error")).to_contain_text("Alert rule 1, hours: 'mun' is not a day")
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("link", name="Live").click()
    page.get_by_label("Hours").fill("Sat; Mon-Fri 22:00-05:00")
    press(page, "Save and apply")
    expect(rules(page)).to_have_text(
        [
            "1. Warning: people above 30, Sat and Mon-Fri 22:00-05:00",
            '2. Warning: wait in "queue" above 600 s',
        ]
    )
    changed = CONFIG.replace("Sat", '[Sat, "Mon-Fri 22:00-05:00"]')
    assert site.run.config.read_text() == changed + colleagues


def test_a_camera_is_tested_and_added_and_its_password_never_comes_back(
    site, visit, screen, rtsp_server, publish, dot_clips
):
    server = rtsp_server(("viewer", "hunter2"))
    publish(dot_clips[50], server.url("yard"))
    page, replies = visit(site.run.dashboard, screen), []
    page.on("response", lambda reply: "new-camera" in reply.url and replies.append(reply))
    page.get_by_role("link", name="Add a camera").click()
    typed = {"Name": "<i>yard", "Address": server.url("yard"), "Username": "viewer"}
    for label, text in (typed | {"Password": "hunter3"}).items():
        page.get_by_label(label, exact=True).fill(text)
    press(page, "Test the address")
    expect(page.locator("form [role=status]")).to_contain_text(re.compile("No picture: .*password"))
    assert site.run.config.read_text() == CONFIG
    page.get_by_label("Password").fill("hunter2")
    press(page, "Test the address")
    expect(page.locator("form [role=status]")).to_contain_text("a picture of 640 by 360")
    press(page, "Add the camera")
    expect(page.locator(".canvas.ready")).to_be_visible()
    expect(page.locator("h1")).to_have_text("<i>yard")
    assert site.redis.wait_for_counts("<i>yard", 1)["count"] == 50
    assert site.run.config.read_text().startswith(CONFIG)
    assert len(replies) == 3
    assert "hunter" not in "".join(reply.text() for reply in replies) + site.run.log


@pytest.mark.parametrize("path", ["/api/new-camera", "/api/new-camera/test"])
def test_a_new_camera_cannot_name_the_servers_files_or_environment(site, path, dot_clips):
    address = site.server.url("gate")
    for camera, refusal in (
        ({"source": str(dot_clips[5])}, "Address: it must start with rtsp://"),
        ({"source": f"file://{dot_clips[5]}"}, "Address: it must start with rtsp://"),
        ({"source": f"{address}/${{LIMIT}}"}, "Address: environment variables can only be used"),
        ({"source": address, "password": "hunter2"}, "Address: there is a password but no user"),
        ({"source": address, "name": "gate"}, 'Name: there is already a camera "gate".'),
        ({"source": address, "name": "../a"}, "The camera: a camera's name has no slashes"),
    ):
        status, reply = call(site.run, path, "POST", {"name": "new"} | camera)
        assert (status, reply["detail"][: len(refusal)]) == (422, refusal)
    assert site.run.config.read_text() == CONFIG


def test_a_reference_in_a_login_reaches_the_camera_as_text(site, http_server):
    logins = []

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            if login := self.headers["Authorization"]:
                logins.append(base64.b64decode(login.split()[1]).decode())
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()

    address = f"http://127.0.0.1:{http_server(Camera).server_port}/"
    camera = {"name": "new", "source": address, "username": "${LIMIT}", "password": PASSWORD}
    assert call(site.run, "/api/new-camera/test", "POST", camera)[1]["size"] is None
    tested = len(logins)
    assert call(site.run, "/api/new-camera", "POST", camera) == (200, {"name": "new"})
    wait_until(lambda: len(logins) > tested > 0)
    assert set(logins) == {f"${{LIMIT}}:{PASSWORD}"}


@pytest.mark.parametrize("address", ["setup/gate", "rules/gate", "check/gate", "add"])
def test_a_page_fits_a_phone(site, visit, address):
    page = visit(f"{site.run.dashboard}/#/{address}", "phone")
    page.locator(".canvas.ready, .rules li, form.form").first.wait_for()
    assert not scrolls_sideways(page)
    assert smallest_text_px(page) >= 12
