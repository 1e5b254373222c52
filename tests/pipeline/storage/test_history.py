import sqlite3
import tempfile
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ehnet.errors import InputError
from pipeline.analysis.density import FRUIN_LIMITS, fruin_level
from pipeline.storage.database import open_for_writing, query
from pipeline.storage.heat import Places
from pipeline.storage.history import HistoryWriter, Sample
from pipeline.storage.history_format import LIVE_STEPS, Series
from pipeline.storage.history_reader import read_history
from pipeline.storage.recordings import Erasure, RecordingsWriter
from tests.support import wait_until
from tests.support.doors import record

GATE = Series("gate")
SECONDS = st.integers(0, 3000)


def means(folder, start, end, **options):
    with read_history(folder, **options) as history:
        return [row.count_mean for row in history.rows(GATE, range(start, end + 1))]


def table(folder, name):
    return query(folder / "history.sqlite", LIVE_STEPS, f"SELECT * FROM {name}")


def test_a_gap_is_empty_and_nobody_is_zero(tmp_path):
    readings = [(100.1, 2), (100.7, 5), (101, 0), (104, 7)]
    record(HistoryWriter(tmp_path, 1), [Sample(GATE, *each) for each in readings])
    assert means(tmp_path, 100, 105) == [3.5, 0, None, None, 7]


@given(
    st.lists(st.dictionaries(SECONDS, st.integers(0, 60), max_size=40), min_size=1, max_size=2),
    st.lists(SECONDS | st.sampled_from(range(0, 3000, 300)), min_size=2, max_size=6, unique=True),
    st.booleans(),
)
def test_any_steps_give_what_their_seconds_add_up_to(runs, edges, is_summed):
    """A second run writes into quarters that the first has summed up."""
    edges, frames = sorted(edges), sorted(each for run in runs for each in run.items())
    with tempfile.TemporaryDirectory() as name:
        for run in runs:
            samples = [Sample(GATE, at, n, n / 10, None, n, 1) for at, n in run.items()]
            writer = HistoryWriter(folder := Path(name), 1)
            if not is_summed and run is runs[-1]:
                writer._keep_up = lambda connection: None
            record(writer, samples)
        assert not (is_summed and table(folder, "unsummed"))
        with read_history(folder) as history:
            rows = history.rows(GATE, edges)
            above = history.seconds_above(GATE, edges[0], edges[-1], FRUIN_LIMITS["queue"])
            gaps = history.gaps(GATE, edges[0], edges[-1], 0)
    for row, (start, end) in zip(rows, pairwise(edges), strict=True):
        counts = [n for at, n in frames if start <= at < end]
        peak = max(
            ((n, at) for at, n in frames if start <= at < end), key=lambda p: p[0], default=None
        )
        assert (row.count_max, row.entered) == (peak, sum(counts) if counts else None)
        assert row.count_mean == (pytest.approx(sum(counts) / len(counts)) if counts else None)
    seconds = sorted({at for at, _ in frames if edges[0] <= at < edges[-1]})
    each_second = ([n / 10 for at, n in frames if at == second] for second in seconds)
    levels = [fruin_level(round(sum(each) / len(each), 6), "queue") for each in each_second]
    assert above == [sum(level >= least for level in levels) for least in "ABCDEF"]
    between = [(a + 1, b) for a, b in pairwise([edges[0] - 1, *seconds, edges[-1]])]
    assert gaps == [(a, b) for a, b in between if b - a >= 6 or not seconds]


def test_history_keeps_its_amount_and_a_clock_far_ahead_wipes_nothing(tmp_path):
    samples = [Sample(GATE, second, 1) for second in (*range(2000), 4e9)]
    record(HistoryWriter(tmp_path, 1), [*samples, Places(GATE, 5, 1.5, [[0.5, 0.5]])])
    record(HistoryWriter(tmp_path, 60 / 86400), [])
    assert means(tmp_path, 0, 2000) == [None] * 1941 + [1] * 59
    with read_history(tmp_path) as history:
        assert (history.total(GATE, 0, 3600).seconds, history.heat("gate", 0, 3600)) == (59, None)


def test_rows_wait_while_another_program_has_the_file_locked(tmp_path):
    record(HistoryWriter(tmp_path, 1), [Sample(GATE, 100, 1)])
    with closing(sqlite3.connect(tmp_path / "history.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        history = HistoryWriter(tmp_path, 1)
        history.put(Sample(GATE, 101, 2))
        wait_until(lambda: history.fault and not history.queue)
        history.put(Sample(GATE, 102, 3))
    history.stop(30)
    assert means(tmp_path, 100, 103) == [1, 2, 3]


def test_heat_adds_up_where_heads_were_and_weighs_an_hour_by_its_part_in_the_period(tmp_path):
    heads = {True: [[0, 0], [1, 1]], False: [[0.5, 0.25]]}
    record(
        HistoryWriter(tmp_path, 1), [Places(GATE, s, 2, heads[s < 3600]) for s in range(3500, 3700)]
    )
    with read_history(tmp_path) as history:
        cells = history.heat("gate", 3550, 9999).cells
    assert (cells[0, 0], cells[-1, -1], cells[9, 32], cells.sum()) == (50, 50, 100, 200)


def test_a_recording_replaces_the_seconds_that_it_covers_and_no_others(tmp_path):
    for run, (seconds, people) in enumerate([(range(890, 910), 9), (range(898, 902), 2)]):
        items = [(Erasure(GATE, s, s, run), Sample(GATE, s, people)) for s in seconds]
        record(RecordingsWriter(tmp_path), [item for pair in items for item in pair])
    assert means(tmp_path, 890, 910, recordings=True) == [9] * 8 + [2] * 4 + [9] * 8
    with read_history(tmp_path, recordings=True) as history:
        assert history.total(GATE, 0, 1800).count_mean == (16 * 9 + 4 * 2) / 20
    assert means(tmp_path, 900, 901) == [None]


def test_format_1_reads_the_same_before_and_after_it_is_migrated(tmp_path):
    path = tmp_path / "history.sqlite"
    with closing(open_for_writing(path, LIVE_STEPS[:1])) as old, old:
        old.execute("INSERT INTO series VALUES (7, 'gate', '', '')")
        rows = [(s, 3 * (s % 50), s % 50, s / 1000) for s in (*range(5000), *range(90000, 90100))]
        old.executemany("INSERT INTO counts VALUES (7, ?, 3, ?, ?, ?, NULL)", rows)

    def read():
        with read_history(tmp_path) as history:
            return history.rows(GATE, [0, 3600, 86400, 99999]), history.gaps(GATE, 0, 90100, 0)

    untouched, (steps, gaps) = path.read_bytes(), read()
    assert [(row.seconds, row.count_mean, row.count_max) for row in steps] == [
        (3600, 24.5, (49, 49)),
        (1400, 24.5, (49, 3649)),
        (100, 24.5, (49, 90049)),
    ]
    assert (gaps, path.read_bytes()) == ([(5000, 90000)], untouched)
    record(HistoryWriter(tmp_path, 30), [])
    assert (len(table(tmp_path, "summaries")), table(tmp_path, "unsummed")) == (7 + 84 + 2, [])
    migrated = [row._replace(density=pytest.approx(row.density)) for row in steps]
    assert read() == (migrated, gaps)
    with closing(sqlite3.connect(path)) as newer:
        newer.execute("PRAGMA user_version=3")
    with pytest.raises(InputError, match="needs a newer crowdwatch"):
        read()
