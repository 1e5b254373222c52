"""The CPU time of each kind of source and output: `python -m tools.integration_figures`.

All sources are read at the same time, so that they can be compared on a busy machine too. Needs
mediamtx, mosquitto, redis-server and libsrt.
"""

import io
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path

from PIL import Image
from pillow_heif import from_pillow

import pipeline
from ehnet.images import read_image
from pipeline.bench.clips import Footage, make_clip
from pipeline.capture.connecting import open_feed
from pipeline.capture.conversion import PictureConverter
from pipeline.capture.live_decoder import LiveDecoder
from pipeline.capture.process import capture_config
from pipeline.capture.timeline import Sampler
from pipeline.config.camera import Camera
from pipeline.runtime.embedded_redis import free_port
from pipeline.simulation.rtsp import Publisher, RtspServer
from tests.support import scenes
from tests.support.cameras import LOGIN, StillCamera, serve
from tests.support.mosquitto import Mosquitto
from tests.support.onvif import onvif_camera
from tests.support.running import RedisServer

FRAMES, SECONDS = 100, 30
OUTPUTS = ("Redis", "MQTT", "the overlay")


def time_source(settings):
    """Does a capture process's work, but skips nothing when the machine is busy."""
    config = capture_config(Camera.model_validate(settings))
    sampler, clocks = Sampler(config.rate), []
    with open_feed(config) as feed:
        decoder, to_picture = LiveDecoder(feed.stream), PictureConverter(feed.stream)
        for packet, due_at in feed.arrivals:
            for frame, _ in (packet and decoder.decode(packet, due_at)) or []:
                if sampler.is_due(frame.time or 0, 0.04):
                    to_picture(frame)
                    clocks.append(time.process_time())
            if len(clocks) > FRAMES:
                return 1000 * (clocks[FRAMES] - clocks[0]) / FRAMES


def time_sources(sources):
    with ProcessPoolExecutor(len(sources), get_context("spawn")) as pool:
        for name, cpu_ms in zip(sources, pool.map(time_source, sources.values()), strict=True):
            print(f"{name}: {cpu_ms:.1f} CPU ms for each analysed frame")


def time_outputs(folder, server, redis, broker):
    """Each output has a thread of its own, whose CPU clock is read at each count."""
    camera = {"source": server.url("gate"), "fps": 2}
    cameras = {"a": camera | {"overlay": "a.mp4"}, "b": camera | {"overlay": server.url("wall")}}
    mqtt = {"url": f"mqtt://127.0.0.1:{broker.port}"}
    config = folder / "cameras.yaml"
    config.write_text(str({"redis": redis.url, "mqtt": mqtt, "cameras": cameras}))
    readings = []

    def read_clocks(_):
        threads = [t for t in threading.enumerate() if t.ident and t.name.startswith(OUTPUTS)]
        readings.append(
            {t.name: time.clock_gettime(time.pthread_getcpuclockid(t.ident)) for t in threads}
        )

    pipeline.run(config, on_count=read_clocks, duration=SECONDS)
    steady = readings[12:-4]
    for name, cpu_s in steady[-1].items():
        counts = (len(steady) - 1) / (len(cameras) if "overlay" in name else 1)
        print(f"{name}: {1000 * (cpu_s - steady[0][name]) / counts:.2f} CPU ms for each count")


def time_stills(folder, picture):
    photograph = Image.fromarray(picture).resize((4032, 3024))
    photograph.save(folder / "a.jpg", quality=90)
    from_pillow(photograph).save(folder / "a.heic", enc_params={"preset": "ultrafast"})
    Image.fromarray(picture[:512, :640, 0].astype("uint16") + 29000).save(folder / "thermal.png")
    for name in ("a.jpg", "a.heic", "thermal.png"):
        read_image(folder / name)
        started = time.process_time()
        read_image(folder / name)
        print(f"{name}: {1000 * (time.process_time() - started):.0f} CPU ms")


def main(folder, stack):
    clip = make_clip(Footage(), folder)
    picture = scenes.decode(clip)[0][1]
    Image.fromarray(picture).save(jpeg := io.BytesIO(), "JPEG", quality=85)

    class Stills(StillCamera):
        def answer(self):
            self.reply(jpeg.getvalue())

    at = {name: f"127.0.0.1:{free_port()}" for name in ("hls", "rtmp", "srt")}
    addresses = {f"{name}Address": address for name, address in at.items()}
    server = RtspServer(folder, **dict.fromkeys(at, True), **addresses)
    redis, broker = RedisServer(folder), Mosquitto(folder)
    for each in (server, redis, broker, Publisher(clip, server.url("gate"))):
        stack.callback(each.stop)
    onvif = serve(onvif_camera(server.url("gate")))
    time_sources(
        {
            "RTSP": {"source": server.url("gate")},
            "ONVIF": {"source": f"onvif://127.0.0.1:{onvif.server_port}"} | LOGIN,
            "HLS": {"source": f"http://{at['hls']}/gate/index.m3u8"},
            "RTMP": {"source": f"rtmp://{at['rtmp']}/gate"},
            "SRT": {"source": f"srt://{at['srt']}?streamid=read:gate"},
            "JPEG stills": {"source": f"http://127.0.0.1:{serve(Stills).server_port}/a.jpg"},
        }
    )
    time_outputs(folder, server, redis, broker)
    time_stills(folder, picture)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, ExitStack() as exit_stack:
        main(Path(name), exit_stack)
