"""Signing in and out in headless Chromium, over restarts and behind a TLS proxy."""

import re

import pytest
from playwright.sync_api import expect

from pipeline.runtime.embedded_redis import free_port
from tests.support.certificates import LOOPBACK
from tests.support.proxy import tls_proxy
from tests.support.running import call

CONFIG = """\
redis: ${REDIS}
web:
  port: ${PORT}
  password: ${PASSWORD}
cameras:
  gate:
    source: ${SOURCE}
    alerts: [{above: 2, for: 0}]
"""


@pytest.fixture(scope="module")
def site(start_shared_site):
    return start_shared_site(CONFIG, PORT=str(free_port()), PASSWORD="open sesame")


def sign_in(page, password):
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def test_a_wrong_password_is_refused(site, visit):
    page = visit(site.run.dashboard)
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("wrong password")


def test_signing_out_ends_the_sign_in_on_the_server_too(site, visit, screen):
    page = visit(site.run.dashboard, screen)
    sign_in(page, site.env["PASSWORD"])
    expect(page.locator(".count")).to_have_text("5")
    (cookie,) = page.context.cookies()
    copied = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    assert call(site.run, "/api/site", headers=copied)[0] == 200
    if screen == "phone":
        page.get_by_role("button", name="More").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Password")).to_be_visible()
    assert page.context.cookies() == []
    assert call(site.run, "/api/site", headers=copied)[0] == 401


@pytest.mark.parametrize("passes_host", [True, False])
def test_the_page_works_behind_a_tls_proxy(site, visit, issue, passes_host):
    identity = issue("CN=proxy", LOOPBACK)
    with tls_proxy(site.run.dashboard, identity, passes_host=passes_host) as address:
        page = visit(address, ignore_https_errors=True)
        sign_in(page, site.env["PASSWORD"])
        expect(page.locator(".count")).to_have_text("5")
        expect(page.locator(".cover")).to_be_hidden()
        page.get_by_role("link", name="Alerts").click()
        entry = page.locator(".entry")
        if entry.get_by_role("button").inner_text() == "Add note":
            entry.get_by_role("button").click()
        entry.get_by_label("Note").fill(f"through {address}")
        page.keyboard.press("Enter")
        expect(entry.locator("q").last).to_have_text(f"through {address}")
        assert [(each["secure"], each["httpOnly"]) for each in page.context.cookies()] == [(1, 1)]
        page.close()


def test_the_wall_comes_back_after_a_restart_until_the_password_changes(site, visit):
    page = visit(f"{site.run.dashboard}/#/camera/gate")
    sign_in(page, site.env["PASSWORD"])
    expect(page.locator(".count")).to_have_text("5")
    assert page.context.cookies()[0]["expires"] > 0
    site.run.kill()
    expect(page.locator("#lost")).to_contain_text("NO CONNECTION")
    site.run.start()
    expect(page.locator(".count")).to_have_text("5")
    expect(page.locator("#lost")).to_be_hidden()
    expect(page).to_have_url(re.compile("/#/camera/gate$"))

    site.run.stop()
    site.env["PASSWORD"] = "changed"
    site.run.start()
    expect(page.locator("#lost")).to_contain_text("SIGNED OUT")
    expect(page.locator(".count")).to_have_text("–")
    page.get_by_role("link", name="Sign in again").click()
    sign_in(page, "changed")
    expect(page.locator("h1")).to_have_text("gate")
