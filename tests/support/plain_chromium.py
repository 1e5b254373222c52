"""Chromium over its own protocol. Playwright cannot put a tab in the background."""

import itertools
import json
import subprocess

from pipeline.concurrency.child_process import tethered
from tests.support.browsing import QUIET, find_chromium

# Chromium reads commands from descriptor 3, and answers on 4.
WITH_PIPES = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"]


class PlainChromium:
    """One tab that is driven, and that can be put behind another."""

    def __init__(self, profile):
        usual = ["--headless", "--no-sandbox", "--remote-debugging-pipe", *QUIET]
        command = [*WITH_PIPES, find_chromium(), *usual, f"--user-data-dir={profile}"]
        self._process = subprocess.Popen(
            tethered(*command), stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._ids, self._unread, self._session = itertools.count(), b"", {}
        self._tab = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **self._tab, flatten=True)

    def send(self, method, **params):
        request = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while True:
            while b"\0" not in self._unread:
                more = self._process.stdout.read1()
                assert more, "Chromium has gone"
                self._unread += more
            text, self._unread = self._unread.split(b"\0", 1)
            if (reply := json.loads(text)).get("id") == request["id"]:
                assert "result" in reply, reply
                return reply["result"]

    def evaluate(self, script):
        reply = self.send("Runtime.evaluate", expression=script, returnByValue=True)
        return reply["result"].get("value")

    def click(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def hide(self):
        self.send("Target.createTarget", url="about:blank")

    def show(self):
        self.send("Page.bringToFront")

    def close(self):
        """Chromium ends when its pipe closes."""
        self._process.communicate(timeout=30)
