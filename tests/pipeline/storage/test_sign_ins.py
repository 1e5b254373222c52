import pytest

from pipeline.storage.sign_ins import FILE, LIFE_S, SignIns

DAY_S = 86400


def test_a_sign_in_outlives_a_restart_and_its_file_gives_nothing_away(tmp_path):
    kept, ended = (SignIns(tmp_path, "sesame").add(0) for _ in range(2))
    SignIns(tmp_path, "sesame").remove(ended)
    later = SignIns(tmp_path, "sesame")
    assert [later.has(token, 1) for token in (kept, ended, "")] == [True, False, False]
    stored = (tmp_path / FILE).read_text()
    assert kept not in stored
    assert "sesame" not in stored
    assert (tmp_path / FILE).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("meanwhile", ["other", None])
def test_a_change_of_password_ends_it_for_good(meanwhile, tmp_path):
    token = SignIns(tmp_path, "sesame").add(0)
    assert not SignIns(tmp_path, meanwhile).has(token, 1)
    assert not SignIns(tmp_path, "sesame").has(token, 1)


def test_it_lasts_while_it_is_used_and_no_longer(tmp_path):
    sign_ins = SignIns(tmp_path, "sesame")
    used, unused = sign_ins.add(0), sign_ins.add(0)
    assert [sign_ins.renew(used, at) for at in (60, 20 * DAY_S, 20 * DAY_S + 60)] == [0, 1, 0]
    assert not sign_ins.renew(unused, LIFE_S)
    later = SignIns(tmp_path, "sesame")
    assert [later.has(token, LIFE_S) for token in (used, unused)] == [True, False]


def test_a_file_that_is_damaged_or_cannot_be_written_keeps_nobody_out(tmp_path, caplog):
    (tmp_path / FILE).write_text("{")
    for state_dir in (tmp_path, tmp_path / FILE / "below a file"):
        sign_ins = SignIns(state_dir, "sesame")
        assert sign_ins.has(sign_ins.add(0), 1)
    assert caplog.text.count("a restart will undo") == 1
