"""Door totals and the people inside, through a whole run."""

import csv
import signal

from tests.support import wait_until
from tests.support.doors import DOOR, let_people_in, walkers, zone_at_noon
from tests.support.running import call, crowdwatch


def test_totals_survive_a_kill_and_a_reload_and_an_operator_corrects_the_people_inside(
    redis, rtsp_server, publish, start_dot_run, tmp_path
):
    server = rtsp_server()
    walking, still = (walkers(tmp_path / f"{n}.mp4", n, n) for n in (2, 0))
    camera = publish(still, server.url("gate"))
    hall = {"doors": ["gate/door"], "capacity": 500, "alerts": [{"above": 450, "for": 0}]}
    site = {
        "timezone": zone_at_noon(),
        "redis": redis.url,
        "web": {"port": 0},
        "cameras": {"gate": {"source": server.url("gate"), "lines": DOOR}},
        "groups": {"hall": hall},
    }
    run = start_dot_run(site)

    def total():
        return call(run, "/api/groups")[1][0]

    def correct(count, group="hall"):
        return call(run, f"/api/groups/{group}/occupancy", "PUT", {"count": count})

    door, before = let_people_in(redis, camera, walking, still)
    first = door["in"]
    assert (door["in_today"], before["in_today"], before["count"]) == (first,) * 3
    # On a busy machine the door may not be watched for a moment.
    wait_until(lambda: not correct(100)[1]["uncertain"])
    assert [correct(-1)[0], correct(1.5)[0], correct(1, "hull")[0]] == [422, 422, 404]
    redis.wait_for_counts("gate", 2)

    run.kill()
    run.start()
    wait_until(lambda: run.log.count("gate is online") == 2, 60)
    line = redis.wait_for_counts("gate")["lines"]["door"]
    assert (line["in"], line["in_today"]) == (0, first)
    assert (total()["count"], total()["in_today"], total()["uncertain"]) == (100, first, True)
    door, after = let_people_in(redis, camera, walking, still)
    entered = first + door["in"]
    assert (door["in_today"], after["in_today"], after["count"]) == (
        entered,
        entered,
        100 + door["in"],
    )

    done = crowdwatch("occupancy", "hall", 460, "--redis", redis.url)
    assert done.stdout == f"corrected hall from {after['count']} to 460\n"
    wait_until(lambda: redis.events() == ["raised"])
    hall["capacity"] = 600
    run.write(site)
    run.process.send_signal(signal.SIGHUP)
    wait_until(lambda: redis.key("groups:hall")["capacity"] == 600)
    shown = crowdwatch("occupancy", "hall", "--redis", redis.url).stdout
    assert f"certain; 460 of 600 inside; today {entered} in, 0 out" in shown
    assert (
        "did you mean 'hall'"
        in crowdwatch("occupancy", "hal", "--redis", redis.url, status=2).stderr
    )
    metrics = call(run, "/metrics")[1].decode()
    for sample in ("people", 460), ("alerts_open", 1), ("capacity", 600):
        assert 'crowdwatch_group_{}{{group="hall"}} {}.0\n'.format(*sample) in metrics

    camera.stop()
    wait_until(lambda: total()["missing"] == ["gate"])
    assert (total()["count"], total()["uncertain"]) == (460, True)
    assert b'crowdwatch_group_uncertain{group="hall"} 1.0' in call(run, "/metrics")[1]
    lines = [{"camera": "gate", "line": "door", "in_today": entered, "out_today": 0}]
    assert call(run, "/api/lines")[1] == lines
    wait_until(lambda: call(run, "/api/groups/hall/history")[1]["peaks"]["count"]["value"] == 460)
    assert b"<td>gate / door" in call(run, "/report.html")[1]
    run.stop()
    rows = csv.DictReader(crowdwatch("report", run.config, "--step", 86400).stdout.splitlines())
    totals = [(row["line"], row["group"], int(row["in"])) for row in rows if row["in"]]
    assert totals == [("door", "", entered), ("", "hall", entered)]
