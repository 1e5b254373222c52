"""HLS is played at its own pace, and its playlists are not trusted."""

import itertools

import numpy as np
import pytest

from pipeline.capture.errors import RECORDING, SourceError
from pipeline.capture.hls import Pacer
from pipeline.capture.protocol import NO_PICTURE
from pipeline.runtime.embedded_redis import free_port
from tests.support import dots, scenes, wait_until
from tests.support.cameras import LOGIN, HttpCamera

NO_HTTP = "the camera points to something that is no http(s) address"


@pytest.fixture(scope="module")
def segment(tmp_path_factory):
    pictures = [dots.picture(dots.crowd(5, n / 10)) for n in range(10)]
    path = tmp_path_factory.mktemp("hls") / "segment.ts"
    return scenes.encode(path, pictures, options={"preset": "ultrafast", "crf": "18"})


@pytest.fixture
def serve(http_server, segment):
    """Serves a playlist with one segment, which is a new one each time unless it `is_stuck`."""

    def start(entry="a.ts", tags="", *, schemes=(), is_stuck=False, moved=None):
        numbers, logins = itertools.count(0, int(not is_stuck)), []

        class Server(HttpCamera):
            def do_GET(self):
                logins.append(self.headers["Authorization"])
                super().do_GET()

            def answer(self):
                if self.path.startswith("/moved"):
                    self.reply(b"", 302, [("Location", moved)])
                elif self.path.endswith(".ts"):
                    self.reply(segment.read_bytes())
                else:
                    head = (
                        f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:{next(numbers)}"
                    )
                    self.reply(f"{head}\n{tags}\n#EXTINF:1,\n{entry}\n".encode())

        Server.schemes = schemes
        return f"http://127.0.0.1:{http_server(Server).server_port}", logins

    return start


def test_six_second_segments_give_every_frame_and_no_outage(rtsp_server, publish, dot_clips, watch):
    port = free_port()
    server = rtsp_server(
        hls=True,
        hlsAddress=f"127.0.0.1:{port}",
        hlsVariant="mpegts",
        hlsSegmentDuration="6s",
        hlsAlwaysRemux=True,
    )
    publish(dot_clips[50], server.url("gate"))
    wait_until(lambda: "is converting into HLS" in server.log.read_text())
    watcher = watch(f"http://127.0.0.1:{port}/gate/index.m3u8")
    watcher.until(lambda: len(watcher.frames) >= 70, 90)
    assert (watcher.outages, watcher.counts) == ([], {50})
    assert [round(pts, 1) for pts, _ in watcher.frames[:70]] == [n / 5 for n in range(70)]


def test_a_burst_is_spread_over_its_timestamps_and_a_cut_takes_no_time():
    pacer = Pacer()
    stamps = [10, 10.5, None, 11, 900, 900.5, 3, 3.5]
    due = [pacer.due(stamp, 100, 6) for stamp in stamps]
    assert due == [100, 100.5, 100.5, 101, 101, 101.5, 101.5, 102]
    assert pacer.due(4, 104, 6) == 104


def test_a_camera_whose_clock_runs_fast_builds_up_no_delay():
    pacer, stamps = Pacer(), np.arange(0, 3600, 0.5)
    delays = [pacer.due(stamp, at := stamp // 6 * 5.9, 6) - at for stamp in stamps]
    # Left alone, the delay would have grown by a minute.
    assert max(delays) < 8.5


def test_a_recording_that_poses_as_a_stream_is_not_queued_without_end():
    pacer = Pacer()
    with pytest.raises(SourceError, match="faster than the clock"):
        [pacer.due(stamp, 0, 6) for stamp in range(60)]


def test_the_last_segment_of_a_dead_camera_is_not_counted(serve, watch):
    watcher = watch(serve(is_stuck=True)[0])
    assert watcher.until(lambda: watcher.events).events == [NO_PICTURE]


@pytest.mark.parametrize(
    ("entry", "tags", "reason"),
    [
        ("file://{}", "", NO_HTTP),
        ("concat:{}", "", NO_HTTP),
        ("moved", "", NO_HTTP),
        ("a.ts", '#EXT-X-MAP:URI="file://{}"', NO_HTTP),
        ("a.ts", "#EXT-X-STREAM-INF:BANDWIDTH=1\nfile://{}", NO_HTTP),
        ("a.ts", '#EXT-X-KEY:METHOD=AES-128,URI="file://{}"', "HLS with encrypted segments"),
        ("a.ts", "#EXT-X-ENDLIST", RECORDING),
        ("a.ts", "#EXT-X-TARGETDURATION:soon", "its playlist is damaged"),
    ],
)
def test_a_playlist_cannot_lead_to_a_local_file(serve, watch, segment, entry, tags, reason):
    url, _ = serve(entry.format(segment), tags.format(segment), moved=f"file://{segment}")
    watcher = watch(f"{url}/live.m3u8")
    assert watcher.until(lambda: watcher.events).events[0][: len(reason)] == reason


def test_a_list_of_files_that_poses_as_a_stream_is_not_followed(
    http_server, watch, segment, monkeypatch
):
    class Server(HttpCamera):
        def answer(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"ffconcat version 1.0\nfile {segment.name}\n".encode())

    monkeypatch.chdir(segment.parent)
    watcher = watch(f"http://127.0.0.1:{http_server(Server).server_port}/live")
    assert watcher.until(lambda: watcher.events).frames == []


@pytest.mark.parametrize("is_redirected", [False, True])
@pytest.mark.parametrize("asks_for_login", [False, True])
def test_another_host_may_give_the_segments_but_never_gets_the_password(
    serve, watch, is_redirected, asks_for_login
):
    other, logins = serve(schemes=["Basic"] if asks_for_login else [])
    entry = "moved" if is_redirected else f"{other}/a.ts"
    watcher = watch(serve(entry, schemes=["Basic"], moved=f"{other}/a.ts")[0], **LOGIN)
    first = watcher.until(lambda: watcher.events).events[0]
    assert first == ("the camera answered with HTTP status 401" if asks_for_login else (0, 5))
    assert set(logins) == {None}
