"""An installer on the Check the count page, in headless Chromium, against a real run."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from ehnet.data.labels import read_examples
from ehnet.images import read_image
from tests.support import dots, wait_until
from tests.support.installing import press, reconfigure, shown_grey, touch, verdict
from tests.support.openapi import check_reply
from tests.support.running import call

CONFIG = """\
redis: ${REDIS}
web: {port: 0}
cameras:
  gate:
    source: ${SOURCE}
"""


@pytest.fixture(scope="module")
def shared_site(start_shared_site):
    site = start_shared_site(CONFIG)
    site.redis.wait_for_counts("gate")
    return site


@pytest.fixture
def site(shared_site):
    shutil.rmtree(shared_site.folder / "state" / "labels", ignore_errors=True)
    reconfigure(shared_site, CONFIG)
    wait_until(lambda: call(shared_site.run, "/api/cameras/gate/picture.jpg")[0] == 200)
    return shared_site


def examples(site):
    return read_examples(site.folder / "state" / "labels")


def figures(page):
    return page.locator(".error-figures")


def test_a_corrected_still_is_saved_gives_the_error_and_is_deleted(site, visit, screen):
    page = visit(f"{site.run.dashboard}/#/check/gate", screen)
    expect(page.locator(".head")).to_have_count(5)
    touch(page, [(0.05, 0.05), (0.9, 0.9)])
    press(page, "Undo")
    expect(page.get_by_role("button", name="Save as a label")).to_be_in_viewport(ratio=1)
    press(page, "Save as a label")
    expect(figures(page)).to_contain_text("off by 1.0 on average, with a bias of -1.0")
    assert [len(example.points) for example in examples(site)] == [6]
    expect(page.locator(".fine-tuning")).to_contain_text("at least 8 saved stills, and there is 1")
    expect(page.get_by_role("button", name="Fine-tune")).to_be_disabled()
    page.get_by_text("Saved stills", exact=True).click()
    press(page, "Delete")
    press(page, "Delete it")
    expect(figures(page)).to_have_text("No still is saved yet.")
    assert not list((site.folder / "state" / "labels").glob("gate/[0-9a-f]*"))


def test_a_new_still_or_leaving_asks_about_unsaved_corrections(site, visit):
    page = visit(f"{site.run.dashboard}/#/check/gate")
    touch(page, [(0.05, 0.05)])
    with page.expect_event("dialog") as question:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("link", name="Live").click()
    assert "not saved" in question.value.message
    press(page, "New still")
    press(page, "Cancel")
    expect(verdict(page)).to_have_text("The model found 5. You have marked 6. Not saved yet.")
    press(page, "New still")
    press(page, "Save them first")
    expect(verdict(page)).to_have_text("The model found 5. You have marked 5.")
    assert [len(example.points) for example in examples(site)] == [6]


def test_an_area_that_is_hidden_while_a_still_is_open_is_stored_hidden(site, visit):
    page = visit(f"{site.run.dashboard}/#/check/gate")
    expect(page.locator(".head")).to_have_count(5)
    held = call(site.run, "/api/cameras/gate/stills", "POST")[1]
    reconfigure(site, f"{CONFIG}    hide: [{dots.LEFT}]\n")
    call(site.run, f"/api/cameras/gate/stills/{held['id']}", "PUT", {"points": held["points"]})
    wait_until(lambda: shown_grey(page, 0.2, 0.5) == pytest.approx(40, abs=2))
    press(page, "Save as a label")
    expect(figures(page)).to_contain_text("off by 0.0 on average")
    expect(verdict(page)).to_contain_text("Saved.")
    assert [len(example.points) for example in examples(site)] == [5 - dots.ON_THE_LEFT[5]] * 2
    for example in examples(site):
        assert np.abs(read_image(example.image)[:, :310].astype(int) - 40).max() <= 2


def test_heads_in_an_ignored_area_are_not_errors_also_on_earlier_stills(site, visit):
    held = call(site.run, "/api/cameras/gate/stills", "POST")[1]
    people = [point for point in held["points"] if point[0] > 320] + [[600, 50], [600, 300]]
    call(site.run, f"/api/cameras/gate/stills/{held['id']}", "PUT", {"points": people})
    page = visit(f"{site.run.dashboard}/#/check/gate")
    expect(figures(page)).to_contain_text("with a bias of 2.0")
    reconfigure(site, f"{CONFIG}    ignore: [{dots.LEFT}]\n")
    expect(figures(page)).to_contain_text("off by 2.0 on average, with a bias of -2.0")
    touch(page, [(0.1, 0.1)])
    expect(verdict(page)).to_have_text("The model found 1. You have marked 1.")


def test_the_routes_for_setting_up_answer_as_openapi_describes_them(site):
    api, camera = call(site.run, "/openapi.json")[1], "/api/cameras/{name}"
    still = call(site.run, "/api/cameras/gate/stills", "POST")[1]
    setup, rules = (call(site.run, f"/api/cameras/gate/{part}")[1] for part in ("setup", "rules"))
    new = {"name": "new", "source": site.server.url("gate")}
    bodies = {f"{camera}/setup": setup, f"{camera}/setup/preview": setup, f"{camera}/rules": rules}
    bodies |= {f"{camera}/stills/{{still_id}}": still, "/api/new-camera": new}
    bodies["/api/new-camera/test"] = new
    refused = {
        "/api/fine-tuning": 422,
        "/api/fine-tuning/use": 409,
        "/api/fine-tuning/go-back": 409,
    }
    for path, operations in api["paths"].items():
        for method, operation in operations.items():
            if {"set-up", "checking"} & set(operation.get("tags", [])):
                known = path.format(name="gate", still_id=still["id"])
                body = bodies.get(path) if method in ("put", "post") else None
                status, reply = call(site.run, known, method.upper(), body)
                assert status == (refused.get(path, 200) if method == "post" else 200), path
                check_reply(api, reply, operation["responses"]["200" if status == 200 else "4XX"])
