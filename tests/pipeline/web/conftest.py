from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browsing import QUIET, SCREENS, LiveSite, find_chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    """Lasts for one file, because Playwright holds this thread's event loop while it runs."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)


@pytest.fixture(params=SCREENS)
def screen(request):
    """Runs a test once for each screen size."""
    return request.param


@pytest.fixture
def visit(browser):
    """Opens an address in a fresh profile. A script error or a foreign request fails the test."""
    problems, contexts = [], []

    def open_page(url, screen="desktop", **options):
        def check(request):
            if urlsplit(request.url.removeprefix("blob:")).netloc != urlsplit(url).netloc:
                problems.append(request.url)

        context = browser.new_context(**SCREENS[screen] | options)
        contexts.append(context)
        context.on("weberror", lambda event: problems.append(event.error))
        context.on("request", check)
        page = context.new_page()
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems


def _site_starter(tmp_path_factory, dot_clips):
    with ExitStack() as stack:

        def start(config, clip=dot_clips[5], **env):
            folder = tmp_path_factory.mktemp("site")
            return stack.enter_context(LiveSite(folder, config, clip, **env))

        yield start


@pytest.fixture
def start_site(tmp_path_factory, dot_clips):
    """Starts a `LiveSite` for one test."""
    yield from _site_starter(tmp_path_factory, dot_clips)


@pytest.fixture(scope="module")
def start_shared_site(tmp_path_factory, dot_clips):
    """Starts a `LiveSite` that lasts for the whole file, for a fixture that many tests use."""
    yield from _site_starter(tmp_path_factory, dot_clips)
