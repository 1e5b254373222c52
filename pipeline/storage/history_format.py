"""The tables of history.sqlite, and how its rows of seconds add up.

`counts` has a row for each second in which a series had a reading, so a gap has no rows. Long
periods are read from `summaries` of each minute and quarter of an hour, since every time zone's
hours begin on a quarter. A quarter that is listed in `unsummed` has neither summaries nor
`stretches` yet, and is read from its seconds.
"""

from typing import NamedTuple

FILE = "history.sqlite"
RECORDINGS_FOLDER = "replay"
MINUTE_S, QUARTER_S = 60, 900
LONGEST_PAUSE_S = 6
"""Rows that are further apart than this belong to different stretches."""
HEAT_SHAPE = (36, 64)
DENSITY_STEPS = (0.31, 0.43, 0.72, 0.83, 1.08, 1.11, 1.43, 2.17, 3.33, 5.0)
"""The limits of both of Fruin's scales. A summary holds the seconds spent above each."""
FIND_SERIES = "SELECT number FROM series WHERE (camera, zone, grp, line) = (?, ?, ?, ?)"


class Series(NamedTuple):
    """A camera's whole picture, one of its zones or lines, or a group. Unused parts are empty."""

    camera: str = ""
    zone: str = ""
    group: str = ""
    line: str = ""

    @property
    def title(self) -> str:
        if self.group:
            return f"group {self.group}"
        return "/".join(filter(None, (self.camera, self.zone, self.line)))

    @property
    def owner(self) -> "Series":
        """The series of its camera's whole picture, or of its group."""
        return Series(self.camera, group=self.group)


class Peak(NamedTuple):
    """A highest value, and the first second in which it was reached."""

    value: float
    second: int

    @classmethod
    def unpack(cls, packed: int | None) -> "Peak | None":
        if packed is None:
            return None
        thousandths = -(-packed >> 33)
        return cls(thousandths / 1000, (thousandths << 33) - packed)


def _peak(value: str) -> str:
    """Packs a value with its second, so that one `max` finds both. See `Peak.unpack`."""
    return f"max((CAST(round(1000 * min({value}, 1e6)) AS INTEGER) << 33) - c.second)"


MEASURES = {
    "seconds": "count(*)",
    "frames": "sum(frames)",
    "count_sum": "sum(count_sum)",
    "count_peak": _peak("count_max"),
    "density_sum": "sum(density_sum)",
    "density_frames": "sum(frames) FILTER (WHERE density_sum NOT NULL)",
    "density_peak": _peak("density_sum / frames"),
    "local_peak": _peak("peak_density"),
    "entered": "sum(entered)",
    "exited": "sum(exited)",
    "dwell_sum": "sum(dwell_s)",
    "dwell_seconds": "count(dwell_s)",
    "wait_sum": "sum(wait_s)",
    "wait_seconds": "count(wait_s)",
    "wait_peak": _peak("wait_s"),
    "uncertain_s": "count(uncertain_since)",
}
"""Each column of a summary, and how it is made from `counts AS c`."""
DENSITY_MEASURES = {
    f"above_{n}": f"sum(density_sum > {limit + 1e-9} * frames)"
    for n, limit in enumerate((-1, *DENSITY_STEPS))
}
"""The seconds that had a density at all, and then those above each of `DENSITY_STEPS`."""
SUMMARY = MEASURES | DENSITY_MEASURES


def from_seconds(measures: dict[str, str]) -> str:
    return ", ".join(f"{formula} AS {name}" for name, formula in measures.items())


def from_summaries(measures: dict[str, str]) -> str:
    return ", ".join(f"{'max' if n.endswith('_peak') else 'sum'}({n}) AS {n}" for n in measures)


_COUNTS = """counts (
    series INTEGER NOT NULL, second INTEGER NOT NULL, frames INTEGER NOT NULL,
    count_sum INTEGER NOT NULL, count_max INTEGER NOT NULL, density_sum REAL, peak_density REAL,
    PRIMARY KEY (series, second)) WITHOUT ROWID"""
_FORMAT_1 = f"""
CREATE TABLE series (
    number INTEGER PRIMARY KEY, camera TEXT NOT NULL, zone TEXT NOT NULL, grp TEXT NOT NULL,
    UNIQUE (camera, zone, grp));
CREATE TABLE {_COUNTS};
"""
_RECORDINGS_FORMAT_1 = f"""{_FORMAT_1}
ALTER TABLE counts RENAME TO unshifted;
CREATE TABLE replays (series INTEGER PRIMARY KEY, start REAL NOT NULL, shift_s INTEGER NOT NULL);
CREATE VIEW counts AS SELECT series, second - shift_s AS second, frames, count_sum, count_max,
    density_sum, peak_density FROM unshifted JOIN replays USING (series);
"""
_NEW_COLUMNS = ("entered", "exited", "dwell_s", "wait_s", "inside", "uncertain_since")
_NEW_TABLES = f"""
CREATE TABLE summaries (
    series INTEGER, span INTEGER, second INTEGER, {", ".join(SUMMARY)},
    PRIMARY KEY (series, span, second)) WITHOUT ROWID;
CREATE TABLE unsummed (series INTEGER, second INTEGER, PRIMARY KEY (series, second)) WITHOUT ROWID;
CREATE TABLE stretches (
    series INTEGER, second INTEGER, last INTEGER, PRIMARY KEY (series, second)) WITHOUT ROWID;
CREATE TABLE heat (
    series INTEGER, second INTEGER, last INTEGER, aspect REAL, cells BLOB,
    PRIMARY KEY (series, second));
CREATE TABLE alerts (
    series INTEGER, second REAL, id TEXT, event TEXT, run REAL, json TEXT, UNIQUE (id, event));
CREATE INDEX alerts_by_time ON alerts (series, second);
CREATE TABLE undated (camera TEXT, file TEXT, start INTEGER, PRIMARY KEY (camera, file));
WITH RECURSIVE quarters (number, start) AS (
    SELECT number, -{QUARTER_S} FROM series UNION ALL
    SELECT number, (
        SELECT second / {QUARTER_S} * {QUARTER_S} FROM counts
        WHERE series = number AND second >= start + {QUARTER_S} ORDER BY second LIMIT 1)
    FROM quarters WHERE start NOT NULL)
INSERT INTO unsummed SELECT * FROM quarters WHERE start >= 0;
"""
# This rewrites no row of `counts`, which may have gigabytes. The writer sums them up as it goes.
_FORMAT_2 = f"""
ALTER TABLE series RENAME TO old_series;
CREATE TABLE series (
    number INTEGER PRIMARY KEY, camera TEXT NOT NULL, zone TEXT NOT NULL, grp TEXT NOT NULL,
    line TEXT NOT NULL, UNIQUE (camera, zone, grp, line));
INSERT INTO series SELECT *, '' FROM old_series;
DROP TABLE old_series;
{"".join(f"ALTER TABLE counts ADD COLUMN {name};" for name in _NEW_COLUMNS)}
{_NEW_TABLES}
"""
_RECORDINGS_FORMAT_2 = f"""
CREATE TEMP TABLE shifted AS SELECT * FROM counts;
DROP VIEW counts; DROP TABLE unshifted; DROP TABLE replays;
CREATE TABLE {_COUNTS};
INSERT INTO counts SELECT * FROM shifted;
DROP TABLE shifted;
{_FORMAT_2}
"""
LIVE_STEPS = [_FORMAT_1, _FORMAT_2]
RECORDINGS_STEPS = [_RECORDINGS_FORMAT_1, _RECORDINGS_FORMAT_2]


def as_format_2(*, is_recordings: bool) -> str:
    """Returns a script that shows a file of format 1 as format 2, and leaves the file as it is."""
    nulls = ", ".join(f"NULL AS {name}" for name in _NEW_COLUMNS)
    counts = f"counts AS SELECT *, {nulls} FROM main.counts;"
    # The counts of recordings were a view, in which a time could not be looked up.
    index = "CREATE INDEX temp.counts_by_time ON counts (series, second);"
    return f"""
    CREATE TEMP VIEW series AS SELECT *, '' AS line FROM main.series;
    CREATE TEMP {f"TABLE {counts} {index}" if is_recordings else f"VIEW {counts}"}
    {_NEW_TABLES.replace("CREATE TABLE", "CREATE TEMP TABLE")}
    """
