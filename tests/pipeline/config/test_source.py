from pathlib import Path

import pytest

from pipeline.config.source import parse_source, redact


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("http://cam/a.jpg?user=ops@site&pass=s3cret", "http://cam"),
        ("rtsp://cam:554?user=ops@s3cret", "rtsp://cam:554"),
        ("rtmp://u:s3cret@cam/live?user=a@b&token=s3cret@c/d", "rtmp://cam"),
        ("srt://[::1]:9000?streamid=#!::u=ops@site,s=s3cret", "srt://[::1]:9000"),
    ],
)
def test_an_at_sign_in_a_query_is_kept_and_no_query_is_shown(text, shown):
    source = parse_source(text, Path(), None, None)
    assert (source.location, source.shown) == (text, shown)
    assert redact(f"cannot open {text} today") == f"cannot open {shown} today"


def test_a_password_may_still_look_like_a_query():
    source = parse_source("rtsp://u:a?b=c@cam/s", Path(), None, None)
    assert source.location == "rtsp://u:a%3Fb%3Dc@cam/s"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("srt://van", "an SRT address needs a port"),
        ("srt://u:p@van:9", "SRT has no login; give a streamid or passphrase in the address"),
        ("srt://van:9?mode=listener", "crowdwatch calls the sender, so mode can only be caller"),
        ("srt://van:9?s3cret", "an SRT address takes only streamid, passphrase and latency"),
        ("srt://van:9?passphrase=short", "an SRT passphrase has 10 to 79 characters"),
        ("srt://van:9?latency=200000", "an SRT latency is in milliseconds, up to 5000"),
    ],
)
def test_an_srt_address_that_cannot_work_is_a_mistake(text, message):
    with pytest.raises(ValueError, match=f"^{message}$"):
        parse_source(text, Path(), None, None)
