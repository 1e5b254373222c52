"""Cameras for tests and benchmarks: MediaMTX on loopback, fed with clips at their own pace."""

import base64
import contextlib
import hashlib
import itertools
import json
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path

import av

from pipeline.concurrency.child_process import tethered
from pipeline.runtime.embedded_redis import HOST, free_port, wait_for_port


def find_mediamtx() -> str | None:
    return shutil.which("mediamtx")


def reader(username: str, password: str) -> dict[str, object]:
    """Returns a user who may read. MediaMTX takes unusual characters only in hashed form."""

    def hashed(text: str) -> str:
        return "sha256:" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()

    return {"user": hashed(username), "pass": hashed(password), "permissions": [{"action": "read"}]}


class RtspServer:
    """Runs MediaMTX on loopback. Anyone may publish, and with a `login`, reading needs it.

    With `tls`, the files of a certificate and its key, it also serves rtsps on `tls_port`.
    `extra` are more of MediaMTX's own, such as those that turn on another protocol.
    """

    def __init__(
        self,
        folder: Path,
        login: tuple[str, str] | None = None,
        tls: tuple[Path, Path] | None = None,
        **extra: object,
    ) -> None:
        self.port, rtp_port = free_port(), _free_udp_pair()
        readers = reader(*login) if login else {"user": "any", "permissions": [{"action": "read"}]}
        unused = ("api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt")
        settings = {
            **dict.fromkeys(unused, False),
            "rtspTransports": ["tcp", "udp"],
            "rtspAddress": f"{HOST}:{self.port}",
            "rtpAddress": f"{HOST}:{rtp_port}",
            "rtcpAddress": f"{HOST}:{rtp_port + 1}",
            "authInternalUsers": [{"user": "any", "permissions": [{"action": "publish"}]}, readers],
            "paths": {"all_others": {}},
        }
        if tls:
            self.tls_port = free_port()
            settings |= {
                "rtspTransports": ["tcp"],
                "rtspEncryption": "optional",
                "rtspsAddress": f"{HOST}:{self.tls_port}",
                "rtspServerCert": str(tls[0]),
                "rtspServerKey": str(tls[1]),
            }
        self._settings = folder / f"mediamtx-{self.port}.yml"
        self._settings.write_text(json.dumps(settings | extra))
        self.log = self._settings.with_suffix(".log")
        self.start()

    def url(self, path: str) -> str:
        return f"rtsp://{HOST}:{self.port}/{path}"

    def start(self) -> None:
        with self.log.open("a") as log:
            command = tethered(find_mediamtx() or "mediamtx", str(self._settings))
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for_port(self.port)

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


class Publisher:
    """Sends a clip round and round without decoding it, and reconnects as a camera would.

    Set `clip` to cut to another, and `muted` to stay connected but send nothing.
    """

    def __init__(self, clip: Path, url: str) -> None:
        self.clip, self.url, self.muted = clip, url, False
        self.start()

    def start(self) -> None:
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join(10)

    def _run(self) -> None:
        while not self._stop.is_set():
            with contextlib.suppress(av.FFmpegError, OSError):
                self._publish()
            self._stop.wait(0.3)

    def _publish(self) -> None:
        options = {"rtsp_transport": "tcp", "timeout": "3000000"}
        with av.open(self.url, "w", format="rtsp", options=options) as output:
            with av.open(str(self.clip)) as source:
                stream = output.add_stream_from_template(source.streams.video[0])
            output.start_encoding()
            started, offset_s = time.monotonic(), 0.0
            for clip in (self.clip for _ in itertools.count()):
                with av.open(str(clip)) as source:
                    first = None
                    for packet in source.demux(video=0):
                        if packet.dts is None or packet.pts is None or clip != self.clip:
                            break
                        if first is None:
                            first = packet.dts - round(offset_s / packet.time_base)
                        packet.pts, packet.dts = packet.pts - first, packet.dts - first
                        due_s = float(packet.dts * packet.time_base)
                        offset_s = due_s + float((packet.duration or 1) * packet.time_base)
                        if self._stop.wait(max(0, started + due_s - time.monotonic())):
                            return
                        if not self.muted:
                            packet.stream = stream
                            output.mux(packet)


def _free_udp_pair() -> int:
    """RTP wants an even port, and the next one for RTCP."""
    while True:
        port = free_port() // 2 * 2
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError):
            for each in (port, port + 1):
                stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind((HOST, each))
            return port
