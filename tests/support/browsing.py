"""A live site for a browser to look at, and the screens that it is looked at on."""

import os
import shutil
from contextlib import ExitStack

from pipeline.simulation.rtsp import Publisher, RtspServer, find_mediamtx
from tests.support import dot_counter, require
from tests.support.running import RedisServer, Run

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 760}, "is_mobile": True, "has_touch": True},
}
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


def find_chromium():
    return require(shutil.which("chromium") or shutil.which("chromium-browser"), "chromium")


class LiveSite(ExitStack):
    """Redis, an RTSP camera that sends `clip`, and the command with the counter that finds dots.

    `config` is the text of cameras.yaml, in which ${REDIS} and ${SOURCE} are their addresses.
    """

    def __init__(self, folder, config, clip, command=dot_counter.COMMAND, **env):
        super().__init__()
        require(shutil.which("redis-server"), "redis-server")
        require(find_mediamtx(), "mediamtx")
        self.folder, self.redis = folder, RedisServer(folder)
        self.callback(self.redis.stop)
        self.server = RtspServer(folder, None)
        self.callback(self.server.stop)
        self.camera = self.publish(clip)
        self.env = os.environ | {"REDIS": self.redis.url, "SOURCE": self.server.url("gate")} | env
        self.run = Run(folder, config, command, env=self.env)
        self.callback(self.run.kill)

    def publish(self, clip, path="gate"):
        publisher = Publisher(clip, self.server.url(path))
        self.callback(publisher.stop)
        return publisher


def point_at(page, places):
    """Clicks the still at places given as fractions of its size."""
    canvas = page.locator(".canvas")
    box = canvas.bounding_box()
    for x, y in places:
        canvas.click(position={"x": x * box["width"], "y": y * box["height"]})


def smallest_text_px(page):
    """The size of the smallest text that is shown, as it is on the screen."""
    return page.evaluate(
        """() => Math.min(...[...document.querySelectorAll("body *")]
            .filter((each) => each.checkVisibility() && [...each.childNodes].some(
                (node) => node.nodeType === Node.TEXT_NODE && node.data.trim()))
            .map((each) =>
                parseFloat(getComputedStyle(each).fontSize) * (each.getScreenCTM?.().a ?? 1)))"""
    )


def scrolls_sideways(page):
    parts = page.locator("html, main")
    return parts.evaluate_all("(all) => all.some((each) => each.scrollWidth > each.clientWidth)")
