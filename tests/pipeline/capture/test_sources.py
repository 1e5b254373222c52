"""Each kind of source counts, raises an alert, goes offline and comes back."""

from ctypes.util import find_library

from pipeline.capture.probe import probe
from pipeline.capture.srt import LIBRARIES
from pipeline.config.camera import Camera
from pipeline.runtime.embedded_redis import free_port
from pipeline.simulation.rtsp import reader
from tests.support import require, wait_until
from tests.support.cameras import LOGIN, StillCamera
from tests.support.onvif import onvif_camera
from tests.support.running import crowdwatch

RULE = {"above": 30, "for": 0.5}


def test_hls_rtmp_srt_stills_and_onvif_count_alert_go_offline_and_come_back(
    redis, rtsp_server, publish, http_server, start_dot_run, dot_clips, issue
):
    require(any(map(find_library, LIBRARIES)), "libsrt")
    ports = {name: free_port() for name in ("hls", "rtmp", "rtmps", "srt")}
    identity = issue("CN=encoder")
    anyone = {"user": "any", "permissions": [{"action": "publish"}]}
    server = rtsp_server(
        **dict.fromkeys(("hls", "rtmp", "srt"), True),
        **{f"{name}Address": f"127.0.0.1:{port}" for name, port in ports.items()},
        rtmpEncryption="optional",
        rtmpServerCert=str(identity.path),
        rtmpServerKey=str(identity.key_path),
        authInternalUsers=[anyone, reader(*LOGIN.values()), reader("ops@site", "s3cret")],
        paths={"all_others": {"srtReadPassphrase": "long s3cret phrase"}},
    )
    publish(dot_clips[50], server.url("gate"))
    still = type("Guarded", (StillCamera,), {"schemes": ["SHA-256"]})
    stills, onvif = http_server(still), http_server(onvif_camera(server.url("gate")))
    at = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
    query = "?user=ops@site&pass=s3cret"
    srt_query = "?streamid=read:gate:ops@site:s3cret&passphrase=long%20s3cret%20phrase"
    cameras = {
        "hls": {"source": f"http://{at['hls']}/gate/index.m3u8"} | LOGIN,
        "rtmp": {"source": f"rtmp://{at['rtmp']}/gate{query}"},
        "rtmps": {
            "source": f"rtmps://{at['rtmps']}/gate{query}",
            "certificate": str(identity.path),
        },
        "srt": {"source": f"srt://{at['srt']}{srt_query}"},
        "still": {"source": f"http://127.0.0.1:{stills.server_port}/snapshot.jpg"} | LOGIN,
        "onvif": {"source": f"onvif://127.0.0.1:{onvif.server_port}"} | LOGIN,
    }
    cameras = {name: camera | {"alerts": [RULE], "fps": 2} for name, camera in cameras.items()}
    run = start_dot_run({"redis": redis.url, "cameras": cameras, "offline_alert_s": 1})

    def alerted(metric, event):
        return {e["camera"] for e in redis.alerts(metric) if e["event"] == event} == set(cameras)

    def all_are(state):
        return {redis.state(name) for name in cameras} == {state}

    wait_until(lambda: alerted("count", "raised") and all_are("online"), 90)
    probed = crowdwatch("check", run.config, "--probe").stdout
    assert [name for name in cameras if f"{name}: 640x360" not in probed] == []
    assert f"onvif offers {cameras['onvif']['source']}/sub%201: 'Small', 640x360, H264\n" in probed
    for source, reason in {
        cameras["rtmps"]["source"]: "its certificate is not trusted",
        cameras["srt"]["source"].replace("long", "wrong"): "the sender refused the connection",
    }.items():
        assert probe("gate", Camera.model_validate({"source": source}))[: len(reason)] == reason

    server.stop()
    still.is_down = True
    wait_until(lambda: all_are("offline"))
    assert not any(redis.key(f"latest:{name}") for name in cameras)
    wait_until(lambda: alerted("health", "raised"))
    before = {name: len(redis.counts(name)) for name in cameras}

    server.start()
    still.is_down = False
    wait_until(lambda: all(len(redis.counts(name)) > before[name] + 2 for name in cameras), 60)
    wait_until(lambda: alerted("health", "cleared"))
    run.stop()
    assert redis.events() == ["raised"] * len(cameras)
    assert {count["count"] for name in cameras for count in redis.counts(name)} == {50}
    assert "s3cret" not in f"{run.log}{redis.messages}{probed}"
