import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from yaml import safe_dump

from ehnet.errors import InputError
from pipeline.config.camera import Camera
from pipeline.config.editing import edited
from pipeline.config.loading import load_site, parse_site
from pipeline.config.site import Site
from pipeline.config.source import SCHEMES, Address, redact
from tests.support import ROOT

START = "cameras:\n  a:\n    source: rtsp://192.0.2.1/s\n"
SQUARE = "[[0, 0], [1, 0], [1, 1], [0, 1]]"
MARKS = "[[0.197, 0.842], [0.803, 0.842], [0.655, 0.201], [0.345, 0.201]]"


def ground(image=MARKS, metres="[[0, 0], [8, 0], [8, 12], [0, 12]]"):
    return f"    ground: {{image: {image}, metres: {metres}}}\n"


@pytest.fixture
def load(tmp_path):
    def parse(text, encoding="utf-8"):
        return parse_site(text.encode(encoding), tmp_path / "cameras.yaml")

    return parse


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("    fsp: 5", ":4: cameras.a.fsp: unknown key; did you mean 'fps'?"),
        ("    source: b", ":4: cameras.a.source: duplicate key; it is also on line 3"),
        (
            "    fps:\xa05\n    realtime: true",
            ":5: not valid YAML (could not find expected); the file has no-break",
        ),
        ("    fps: 2,5", ":4: cameras.a.fps: must be a number above 0, or all"),
        (
            "    password: ${NOT_SET}",
            ":4: cameras.a.password: the environment variable NOT_SET is not set",
        ),
        ("    password: #abc", ":4: cameras.a.password: this is empty; put a value in quotes"),
        ("    password: abc", ":3: cameras.a.source: there is a password but no username"),
        (
            "\tfps: 5",
            ":4: not valid YAML (found character that cannot start any token); indent with spaces",
        ),
        ("    alerts: [{zone: x, above: 1}]", ":4: cameras.a.alerts[0].zone: unknown zone 'x'"),
        (
            "    alerts: [{metric: density, above: 1}]",
            ":4: cameras.a.alerts[0].metric: a density alert needs a zone with an area",
        ),
        (
            "    alerts:\n      - above: 4\n        clear_below: 5",
            ":6: cameras.a.alerts[0].clear_below: must not be higher than above (4)",
        ),
        ("    alerts: [{above: .nan}]", ":4: cameras.a.alerts[0].above: must be a number"),
        ("    alerts: [{above: nan}]", ":4: cameras.a.alerts[0].above: must be a finite number"),
        (
            "    alerts: [{metric: time_to_limit, below: 60}]",
            ":4: cameras.a.alerts[0].metric: there is no limit to reach",
        ),
        (
            "    zones: {z: {polygon: [[0, 0], [640, 0], [0, 9]]}}",
            ":4: cameras.a.zones.z.polygon: [640, 0] is outside 0 to 1",
        ),
        (
            "    zones: {z: {polygon: [[0, 0], [1, 1], [1, 0], [0, 1]]}}",
            ":4: cameras.a.zones.z.polygon: the polygon crosses itself",
        ),
        (
            f"    zones: {{z: {{polygon: {SQUARE}, safety: true}}}}",
            ":4: cameras.a.zones.z.safety: needs the camera's ground",
        ),
        (
            ground(metres="[[0, 0], [4, 0], [8, 0], [0, 9]]"),
            ":4: cameras.a.ground: marks 1, 2 and 3 lie in a line in metres",
        ),
        (
            ground(metres="[[0, 0], [8, 0], [0, 12], [8, 12]]"),
            ":4: cameras.a.ground: the marks are crossed",
        ),
        (
            ground(MARKS[:-1] + ", [0.5, 0.4]]", "[[0, 0], [8, 0], [8, 12], [0, 12], [2, 2]]"),
            ":4: cameras.a.ground: the marks contradict each other",
        ),
        (
            ground("[[0, 1], [1, 1], [0.6, 0.5], [0.4, 0.5]]")
            + f"    zones: {{z: {{polygon: {SQUARE}}}}}",
            ":5: cameras.a.zones.z.polygon: the zone reaches the horizon",
        ),
        (
            "    overlay: x.mp4\n  b: {source: rtsp://h/, overlay: ./X.mp4}",
            ":5: cameras.b.overlay: this would overwrite the overlay of 'a'",
        ),
        (
            "    overlay: clip.mp4\n  b: {source: clip.mp4}",
            ":4: cameras.a.overlay: this would overwrite the source of 'b'",
        ),
        (
            "    overlay: rtsp://192.0.2.1/s",
            ":4: cameras.a.overlay: this would overwrite the source",
        ),
        ("    overlay: rtmp://h/a", ":4: cameras.a.overlay: an address must start with rtsp://"),
        ("  b: {source: gone.mp4}", ":4: cameras.b.source: no such file"),
        ("  b:", ":4: cameras.b.source: this is required"),
        ("  ../b: {source: clip.mp4}", ":4: cameras.../b: a camera's name has no slashes"),
        ("web: {host: 0.0.0.0}", ":4: web.host: any address but loopback needs web.password"),
        ("model: paper", ":4: model: the preset 'paper' has no trained weights"),
        ("device: gpu", ":4: device: the device must be auto, cpu, cuda or cuda:N"),
        (
            "groups: {g: {zones: [a, a]}}",
            ":4: groups.g.zones[0]: these people would be counted twice",
        ),
        ("notify: {n: {url: 'nothing://x'}}", ":4: notify.n.url: Apprise does not accept this URL"),
    ],
)
def test_a_mistake_is_named_with_its_line_key_and_cause(load, tmp_path, rest, message):
    (tmp_path / "clip.mp4").touch()
    with pytest.raises(InputError, match=re.escape(f"cameras.yaml{message}")):
        load(START + rest)


@pytest.mark.parametrize(
    "rest",
    [
        *(f"    password: {start}s3cret" for start in "@*&![{%'"),
        "    password: s3cret: x",
        "    password:s3cret",
        "  b: {source: x, password:s3cret}",
        "  b: {source: 'rtps://u:s3cret@h/'}",
        "  b: {source: 'u:s3cret@h/'}",
        "  b: {source: 'rtsp://u:s3cret/'}",
        "  b: {source: 'rtsp://u:12/s3cret@h/'}",
        "redis: http://:s3cret@h",
    ],
)
def test_no_message_repeats_a_password(load, rest):
    with pytest.raises(InputError) as raised:
        load(START + rest)
    assert "s3cret" not in str(raised.value)


def test_an_unknown_yaml_version_is_named(load):
    with pytest.raises(InputError, match=r"cameras\.yaml:1: only YAML 1\.1 and 1\.2"):
        load(f"%YAML 1.3\n---\n{START}")


@pytest.mark.filterwarnings("error")
def test_an_anchor_can_be_used_again_with_no_warning_that_quotes_its_line(load):
    text = f"{START}    username: &login u\n    password: &login s3cret\n"
    assert load(text).cameras["a"].password == "s3cret"
    assert edited(text.encode(), {}, {}).decode() == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_windows_files_and_values_that_look_like_numbers(load, encoding):
    text = "cameras:\r\n  012:\r\n    source: rtsp://h/s\r\n"
    text += "    username: no\r\n    password: 012345\r\n"
    assert load(text, encoding).cameras["012"].source.location == "rtsp://no:012345@h/s"


@given(
    st.text(
        st.characters(min_codepoint=32, max_codepoint=0x2FF, exclude_characters="$"), min_size=1
    )
)
def test_any_password_reaches_the_camera_whole(password):
    text = safe_dump(
        {"cameras": {"a": {"source": "rtsp://h:554/s", "username": "u", "password": password}}}
    )
    site = parse_site(text.encode(), ROOT / "cameras.yaml")
    address = Address.parse(site.cameras["a"].source.location, SCHEMES)
    assert (address.host, address.tail, address.password) == ("h:554", "/s", password)
    assert redact(site.cameras["a"].source.location) == "rtsp://h:554"


def test_raw_passwords_variables_anchors_and_relative_paths(load, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "a #b@/?%")
    site = load(
        "redis: redis://:${SECRET}@h/1\ncameras:\n"
        "  a: &usual {source: 'rtsp://u:${SECRET}@h/s?x=1', fps: ALL}\n"
        "  b: {<<: *usual, fps: 2, overlay: out/b.mp4, caption: '$${SECRET}'}\nweb:\n"
    )
    assert site.redis == "redis://:a%20%23b%40%2F%3F%25@h/1"
    a, b = site.cameras.values()
    assert a.source.location == b.source.location == "rtsp://u:a%20%23b%40%2F%3F%25@h/s?x=1"
    assert (a.rate, b.rate, b.caption) == (None, 2, "${SECRET}")
    assert (b.overlay, site.state_dir, site.web.port) == (
        tmp_path / "out/b.mp4",
        tmp_path / "state",
        8080,
    )


def test_the_reference_file_shows_every_key_and_the_true_defaults(monkeypatch):
    monkeypatch.setenv("GATE_PASSWORD", "x")
    path = ROOT / "configs" / "cameras.yaml"
    reference, bare = load_site(path), parse_site(START.replace("  a:", "  plain:").encode(), path)
    free = {"cameras": True, "groups": True}
    assert reference.model_dump(exclude=free) == bare.model_dump(exclude=free)
    plain = (
        site.cameras["plain"].model_dump(exclude={"source_text"}) for site in (reference, bare)
    )
    assert next(plain) == next(plain)
    for name, field in (Site.model_fields | Camera.model_fields).items():
        assert re.search(rf"\b{field.alias or name}:", path.read_text())
