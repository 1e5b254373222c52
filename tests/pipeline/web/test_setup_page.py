"""An installer on the Set up page, in headless Chromium, against a real run."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from pipeline.runtime.embedded_redis import free_port
from pipeline.simulation.camera import floor_rectangle
from tests.support import scenes, wait_until
from tests.support.installing import press, reconfigure, save, shown_grey, touch, verdict
from tests.support.running import call

CONFIG = """\
# The north side.
redis: ${REDIS}  # from the vault
web:
  port: ${PORT}
offline_alert_s: 3600
cameras:
  gate:
    source: ${SOURCE}
    zones:
      # Surveyed in May.
      stairs:  # steep
        polygon: [[0.1, 0.5], [0.4, 0.5], [0.4, 0.9], [0.1, 0.9]]
        area_m2: ${STAIRS_AREA}  # by tape
      hall:
        polygon: [[0.6, 0.6], [0.9, 0.6], [0.9, 0.9]]
    lines:
      door: {points: [[0.5, 0.7], [0.5, 0.95]]}
    hide:
      - [[0.9, 0.1], [0.98, 0.1], [0.98, 0.3]]  # a window
    alerts:
      - zone: stairs
        above: 30  # agreed with the safety officer
      - {line: door, metric: in_per_min, above: 200}
  "<b>down & 1":
    source: ${SOURCE}-down
    zones:
      yard: {polygon: [[0, 0], [1, 0], [1, 1]]}
groups:
  north:
    zones: [gate/stairs, gate/hall]  # both floors
  inside:
    doors: [gate/door]
"""
SQUARE = [(0.2, 0.1), (0.6, 0.1), (0.6, 0.4), (0.2, 0.4)]
GROUND = floor_rectangle(scenes.CAMERA, (0, 7.5), (7, 5))
URL = "/api/cameras/gate/setup"


@pytest.fixture(scope="module")
def shared_site(start_shared_site):
    site = start_shared_site(CONFIG, STAIRS_AREA="40", PORT=str(free_port()))
    site.redis.wait_for_counts("gate")
    return site


@pytest.fixture
def site(shared_site):
    reconfigure(shared_site, CONFIG)
    wait_until(lambda: call(shared_site.run, "/api/cameras/gate/picture.jpg")[0] == 200)
    return shared_site


@pytest.fixture
def set_up(site, visit):
    def open_page(screen="desktop"):
        page = visit(f"{site.run.dashboard}/#/setup/gate", screen)
        page.locator(".canvas.ready").wait_for()
        return page

    return open_page


def shape(page, title):
    return page.get_by_role("group", name=title, exact=True)


def delete(page, title):
    shape(page, title).get_by_role("button", name="Delete").click()


def saved(site):
    return call(site.run, URL)[1]["shapes"]


def near(points):
    return pytest.approx(np.array(points), abs=0.008)


def place_marks(page, metres=GROUND["metres"]):
    press(page, "Floor mark")
    touch(page, GROUND["image"])
    for n, (x, y) in enumerate(metres):
        page.get_by_label("x m").nth(n).fill(str(x))
        page.get_by_label("y m").nth(n).fill(str(y))


def test_floor_marks_and_a_zone_are_drawn_saved_and_applied(site, visit):
    bare = CONFIG[: CONFIG.index("    zones:")]
    reconfigure(site, bare)
    page = visit(f"{site.run.dashboard}/#/camera/gate")
    page.get_by_role("link", name="Set up", exact=True).click()
    place_marks(page)
    expect(page.locator(".geometry")).to_contain_text(re.compile(r"is (7\.9|8\.[01]) m high"))
    expect(page.locator(".grid")).to_have_attribute("d", re.compile("^M"))
    press(page, "Zone")
    touch(page, floor_rectangle(scenes.CAMERA, (0, 7), (4, 3))["image"])
    press(page, "Finish")
    page.get_by_label("Zone name").fill("=stairs <i>")
    page.get_by_label("Waits").check()
    save(page)
    zone = site.redis.wait_for_counts("gate")["zones"]["=stairs <i>"]
    assert (zone["count"], zone["area_m2"]) == (5, pytest.approx(12, rel=0.05))
    assert saved(site)["zones"]["=stairs <i>"]["dwell"]
    assert site.run.config.read_text().startswith(bare)


def test_rules_and_groups_follow_a_new_name_and_comments_and_references_stay(site, set_up):
    page = set_up()
    shape(page, "stairs").get_by_label("Zone name").fill("steps")
    shape(page, "door").get_by_label("Line name").fill("exit")
    save(page)
    renamed = re.sub(r"door\b", "exit", CONFIG.replace("stairs", "steps"))
    assert site.run.config.read_text() == renamed
    assert list(site.redis.wait_for_counts("gate")["zones"]) == ["steps", "hall"]

    shape(page, "steps").get_by_label("Area m²").fill("")
    press(page, "Hidden area")
    touch(page, SQUARE)
    save(page)
    added = f"# a window\n      - {json.dumps(saved(site)['hide'][1])}\n"
    expected = renamed.replace("area_m2: ${STAIRS_AREA}  ", "").replace("# a window\n", added)
    assert site.run.config.read_text() == expected


def test_deleting_a_zone_offers_to_remove_what_names_it(site, set_up, screen):
    page = set_up(screen)
    delete(page, "stairs")
    press(page, "Save and apply")
    expect(page.locator(".ask li")).to_have_text(
        ['The rule “Warning: people in "stairs" above 30”', '"stairs" in the group "north"']
    )
    press(page, "Cancel")
    assert site.run.config.read_text() == CONFIG
    press(page, "Save and apply")
    press(page, "Remove them and save")
    expect(verdict(page)).to_have_text("Saved and applied.")
    text = site.run.config.read_text()
    assert "stairs" not in text
    assert "zones: [gate/hall]" in text
    assert re.findall("#.*", text) == re.findall("#.*", CONFIG)


def test_a_dragged_corner_and_a_deleted_shape_are_undone_and_redone(site, set_up, screen):
    page, before = set_up(screen), saved(site)
    corner = page.get_by_label("hall, point 1")
    box = corner.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] - 15, box["y"] - 15, steps=3)
    page.mouse.up()
    moved = corner.get_attribute("cx")
    delete(page, "Hidden area 1")
    press(page, "Undo")
    page.keyboard.press("Control+z")
    expect(corner).to_have_attribute("cx", "384")
    expect(verdict(page)).to_be_hidden()
    press(page, "Redo")
    expect(corner).to_have_attribute("cx", moved)
    save(page)
    assert saved(site)["hide"] == before["hide"]
    assert saved(site)["zones"]["hall"]["polygon"][0][0] == pytest.approx(float(moved) / 640, 1e-3)
    press(page, "Undo")
    save(page)
    assert site.run.config.read_text() == CONFIG


def test_an_unfinished_hidden_area_is_finished_or_asked_about(site, set_up, screen):
    page = set_up(screen)
    press(page, "Hidden area")
    touch(page, SQUARE[:2])
    press(page, "Save and apply")
    expect(page.get_by_role("dialog")).to_contain_text("hidden area has only 2 of the 3 points")
    press(page, "Go on drawing")
    assert site.run.config.read_text() == CONFIG
    touch(page, SQUARE[2:])
    press(page, "Zone")
    save(page)
    assert np.array(saved(site)["hide"][1]) == near(SQUARE)


def test_leaving_with_unsaved_work_asks_first(set_up):
    page, questions = set_up(), []
    page.on("dialog", lambda dialog: (questions.append(dialog.type), dialog.dismiss()))
    touch(page, SQUARE[:1])
    page.get_by_role("link", name="Live").click()
    expect(page).to_have_url(re.compile("setup/gate$"))
    page.evaluate("location.reload()")
    expect(page.locator("circle.draft")).to_have_count(1)
    press(page, "Undo")
    page.get_by_role("link", name="Live").click()
    expect(page.locator(".canvas")).to_have_count(0)
    assert questions == ["confirm", "beforeunload"]


def test_it_saves_after_a_restart_and_after_another_camera_was_saved(site, set_up):
    page = set_up()
    touch(page, SQUARE)
    other = "/api/cameras/%3Cb%3Edown%20%26%201/setup"
    assert call(site.run, other, "PUT", call(site.run, other)[1] | {"shapes": {}})[0] == 200
    site.run.stop()
    site.run.start()
    site.redis.wait_for_counts("gate")
    save(page)
    assert list(saved(site)["zones"]) == ["stairs", "hall", "zone 1"]
    assert "yard" not in site.run.config.read_text()


def test_what_someone_else_saves_is_brought_in_and_the_picture_hides_it(site, set_up):
    page, other = set_up(), set_up()
    shape(page, "hall").get_by_label("Zone name").fill("foyer")
    assert shown_grey(page, 0.4, 0.2) > 60
    press(other, "Hidden area")
    touch(other, SQUARE)
    save(other)
    for each in (page, other):
        wait_until(lambda each=each: shown_grey(each, 0.4, 0.2) == pytest.approx(40, abs=2))
    expect(verdict(page)).to_contain_text("Someone else has changed these shapes")
    save(page)
    assert (list(saved(site)["zones"]), len(saved(site)["hide"])) == (["stairs", "foyer"], 2)


def test_a_shape_starts_on_anothers_corner_and_closes_beside_its_first(site, set_up, screen):
    page = set_up(screen)
    corners = [(0.4, 0.5), (0.4, 0.1), (0.8, 0.1), (0.8, 0.5)]
    touch(page, [*corners, (0.39, 0.49)])
    expect(shape(page, "zone 1")).to_be_visible()
    past = 32 / page.locator(".canvas").bounding_box()["width"]
    triangle = [(0.15, 0.35), (0.15, 0.1), (0.3, 0.2)]
    touch(page, [*triangle, (0.15 - past, 0.33)])
    press(page, "Finish")
    save(page)
    zones = saved(site)["zones"]
    assert zones["zone 1"]["polygon"][0] == [0.4, 0.5]
    assert np.array(zones["zone 1"]["polygon"]) == near(corners)
    assert np.array(zones["zone 2"]["polygon"]) == near(triangle)


def test_an_area_that_the_floor_marks_contradict_is_pointed_out(site, set_up):
    zone = {"polygon": floor_rectangle(scenes.CAMERA, (0, 7), (4, 3))["image"]}
    camera = f"    ground: {json.dumps(GROUND)}\n    zones: {json.dumps({'hall': zone})}\n"
    reconfigure(site, CONFIG[: CONFIG.index("    zones:")] + camera)
    page = set_up()
    page.get_by_label("Area m²").fill("3")
    doubt = "give 12 m², not 3. If they are right, the mean density reads 4.0 times too high."
    expect(shape(page, "hall")).to_contain_text(doubt)
    press(page, "Save and apply")
    expect(page.get_by_role("dialog")).to_contain_text(doubt)
    press(page, "Use the floor marks' area")
    expect(verdict(page)).to_have_text("Saved and applied.")
    assert saved(site)["zones"] == {"hall": zone}


def test_mistakes_are_named_as_the_page_shows_them(set_up):
    page = set_up()
    press(page, "Hidden area")
    touch(page, [SQUARE[n] for n in (0, 2, 1, 3)])
    press(page, "Finish")
    expect(verdict(page)).to_contain_text("Hidden area 2: its outline crosses itself")
    delete(page, "Hidden area 2")
    shape(page, "hall").get_by_label("Safety alerts").check()
    expect(verdict(page)).to_have_text('Zone "hall", safety alerts: needs floor marks.')
    place_marks(page, [(0, 0), (7, 0)])
    expect(verdict(page)).to_have_text("Floor mark 3: type its x and y in metres.")
    for title, place in (("Floor mark 3", "70"), ("Floor mark 4", "05")):
        for axis, value in zip("xy", place, strict=True):
            shape(page, title).get_by_label(f"{axis} m").fill(value)
    expect(verdict(page)).to_contain_text("marks 2 and 3 are at the same place in metres")


def test_save_stays_in_view_and_shapes_have_names_that_tell_them_apart(site, set_up, screen):
    areas = [[[n / 20, 0], [n / 20 + 0.04, 0], [n / 20, 0.1]] for n in range(15)]
    reconfigure(site, CONFIG.replace("    hide:", f"    ignore: {areas}\n    hide:"))
    page = set_up(screen)
    titles = [f"Ignored area {n + 1}" for n in range(15)] + ["Hidden area 1"]
    expect(page.locator(".shape > b")).to_have_text(titles)
    expect(page.locator(".canvas text")).to_have_text(["stairs", "hall", "door", *titles])
    for place in (".canvas", ".shape.hide"):
        page.locator(place).scroll_into_view_if_needed()
        expect(page.get_by_role("button", name="Save and apply")).to_be_in_viewport(ratio=1)


def test_an_offline_camera_lists_its_shapes_and_they_can_be_changed(site, visit):
    page = visit(f"{site.run.dashboard}/#/setup/%3Cb%3Edown%20%26%201")
    expect(page.locator(".hint")).to_contain_text("The camera has sent no picture")
    shape(page, "yard").get_by_label("Zone name").fill("court")
    save(page)
    assert site.run.config.read_text() == CONFIG.replace("yard", "court")


def test_a_program_may_rename_swap_and_delete_shapes(site):
    def put(shapes, **more):
        return call(site.run, URL, "PUT", call(site.run, URL)[1] | {"shapes": shapes} | more)

    shapes = saved(site)
    stairs, hall = shapes["zones"].values()
    swapped = shapes | {"zones": {"hall": stairs, "stairs": hall}}
    assert put(swapped, renamed={"zones": {"stairs": "hall", "hall": "stairs"}})[0] == 200
    other = {"stairs": "hall", "hall": "stairs"}
    expected = re.sub("stairs|hall", lambda found: other[found[0]], CONFIG)
    assert site.run.config.read_text() == expected
    assert put(shapes | {"zones": {"steps": stairs, "stairs": hall}})[0] == 200
    assert site.run.config.read_text() == expected.replace("hall", "steps")
    assert put(saved(site) | {"zones": {"\ud800": stairs, "stairs": hall}})[0] == 422

    without_lines = saved(site) | {"lines": {}}
    assert put(without_lines)[1]["detail"].splitlines()[1:] == [
        'The rule “Warning: people going in at "door" above 200 a minute”',
        'The whole group "inside" and its rules, since it has nothing but "door"',
    ]
    assert put(without_lines, remove_dependants=True)[0] == 200
    assert not re.search("door|inside|lines", site.run.config.read_text())


def test_a_change_that_cannot_be_applied_leaves_the_file_as_it_was(site):
    site.run.write(broken := f"{CONFIG}device: cuda:99\n")
    status, reply = call(
        site.run, URL, "PUT", call(site.run, URL)[1] | {"shapes": saved(site) | {"hide": []}}
    )
    assert (status, "device" in reply["detail"]) == (422, True)
    assert site.run.config.read_text() == broken
