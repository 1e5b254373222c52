"""Dots that walk through a door, and history that is written without a run."""

from datetime import UTC, datetime

from tests.support import dots, wait_until

DOOR = {"door": {"points": [[0, 0.5], [1, 0.5]]}}
WALK_S = 3


def walkers(path, *waves):
    """Each wave is that many dots, which take `WALK_S` to walk in, or out if it is negative."""

    def heads(time):
        people, share = waves[int(time / WALK_S)], time % WALK_S / WALK_S
        # Each wave has its own lanes, so that nobody is taken for someone from the wave before.
        left = 40 + 300 * (int(time / WALK_S) % 2)
        y = 180 + (140 * share - 70) * (1 if people > 0 else -1)
        return [*((left + 60 * n, y) for n in range(abs(people))), *dots.crowd(1, time) - (0, 125)]

    return dots.clip(path, heads, WALK_S * len(waves))


def let_people_in(redis, publisher, walking, still):
    """Lets at least two more in, and returns the camera's door and the hall once all is quiet."""
    before = redis.wait_for_counts("gate")["lines"]["door"]["in"]
    publisher.clip = walking
    wait_until(lambda: redis.counts("gate")[-1]["lines"]["door"]["in"] >= before + 2, 60)
    publisher.clip = still
    wait_until(lambda: [count["count"] for count in redis.counts("gate")[-5:]] == [1] * 5)
    return redis.counts("gate")[-1]["lines"]["door"], redis.heard("groups:hall")[-1]


def zone_at_noon():
    """A time zone in which no new day begins during a test."""
    return f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"


def unix(text):
    return int(datetime.fromisoformat(text).timestamp())


def record(writer, items):
    writer.queue.extend(items)
    writer.stop(60)
    assert (writer.fault, writer.crash) == (None, None)
