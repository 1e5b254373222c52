"""What an installer does on the pages for setting up, and a site to do it on again and again."""

import signal

from playwright.sync_api import expect

from tests.support import wait_until


def reconfigure(site, config):
    """Puts a text in place of a `LiveSite`'s cameras.yaml, and waits until it is applied."""
    before = site.run.log.count("applied the new settings")
    site.run.write(config)
    site.run.process.send_signal(signal.SIGHUP)
    wait_until(lambda: site.run.log.count("applied the new settings") > before)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def touch(page, places):
    """Clicks the still at fractions of its size, or taps it on a phone."""
    canvas = page.locator(".canvas.ready")
    box, is_phone = canvas.bounding_box(), page.evaluate("navigator.maxTouchPoints > 0")
    for x, y in places:
        position = {"x": x * box["width"], "y": y * box["height"]}
        (canvas.tap if is_phone else canvas.click)(position=position)


def verdict(page):
    return page.locator(".action-bar [role=status]")


def save(page):
    press(page, "Save and apply")
    expect(verdict(page)).to_have_text("Saved and applied.")


def shown_grey(page, x, y):
    """The red value of the picture on the page at a place, which is 40 in a hidden area."""
    return page.locator(".canvas image").evaluate(
        """async (shown, [x, y]) => {
            const image = Object.assign(new Image(), { src: shown.getAttribute("href") });
            if (!await image.decode().then(() => true, () => false)) return null;
            const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
            context.drawImage(image, 0, 0);
            return context.getImageData(x * image.width, y * image.height, 1, 1).data[0];
        }""",
        [x, y],
    )
