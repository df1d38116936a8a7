"""What is shown of a camera's address, where its login goes, and which source it is."""

from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from analytics.errors import SettingsError
from analytics.running.jobs import Job
from analytics.settings import Settings
from analytics.sources.address import Address
from analytics.sources.cameras import SCHEMES
from analytics.sources.plan import make_plan
from analytics.store.info import SourceInfo

STARTED = datetime(2030, 5, 17, tzinfo=UTC)


def parse(text):
    return Address.parse(text, SCHEMES)


def store(*addresses, started=STARTED):
    """As a run holds these cameras."""
    sources = make_plan(addresses, Settings()).sources
    return [Job(s, Path()).info.model_copy(update={"started": started}) for s in sources]


def list_names(*addresses, known=()):
    return [source.name for source in make_plan(addresses, Settings(), known).sources]


@given(st.text("aZ09#@!/:?& é", min_size=1))
@example("p@ss/word")
@example("123/abc")
def test_any_password_reaches_the_camera_and_nothing_else(password):
    text = "rtsp://admin:{}@10.0.0.5:554/main?channel=2"
    address = parse(text.format(quote(password, safe="")))
    assert address.password == password
    assert parse(address.reveal()) == address
    assert urlsplit(address.reveal()).hostname == "10.0.0.5"
    assert str(address) == "rtsp://10.0.0.5:554/main?channel=2"
    try:
        assert parse(text.format(password)) == address
    except SettingsError as error:
        assert "%40" in str(error) and set(password) & set("/?")


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://u:pw@h/cam?x=a@b",
        "rtsp://u:p@w@h:554/cam?x=a@b/c&y=d@e",
        "rtsp://me@example.org:pw@h/cam?owner=me@example.org",
        "http://h:80/user=admin&password=a@b",
        "rtsp://u@h/cam@2",
    ],
)
def test_an_at_sign_in_the_path_is_not_taken_for_the_host(text):
    assert parse(text).host == urlsplit(parse(text).reveal()).hostname == "h"


@pytest.mark.parametrize("text", ["rtsp://u:pw@h/cam@b", "rtsp://u:p@ss/word@h:99999/cam"])
def test_an_address_with_two_readings_is_refused(text):
    with pytest.raises(SettingsError, match="two ways"):
        parse(text)


@pytest.mark.parametrize(
    ("path", "shown", "name"),
    [
        ("/stream1", "/stream1", "h-stream1"),
        ("/Streaming/Channels/102", "/Streaming/Channels/102", "h-Streaming-Channels-102"),
        ("/h264Preview_01_main", "/h264Preview_01_main", "h-h264Preview_01_main"),
        (
            "/videostream.cgi?loginuse=a&loginpas=SECRET",
            "/videostream.cgi?...",
            "h-videostream.cgi",
        ),
        ("/cam?channel=1&authbasic=YWRt&subtype=0", "/cam?channel=1&subtype=0&...", None),
        ("/Kq7TzW2mXp9LbV4c?enableSrtp", "/...?...", "h"),
        ("/live/sk_9f2c/main", "/live/...", "h-live"),
        ("/admin/123/live", "/...", "h"),
        ("/live;sid=9f2c", "/...", "h"),
        ("/live/4821", "/live/...", "h-live"),
        ("/live/12-345-678-90-12-345", "/live/...", "h-live"),
        ("/live?pin=123", "/live?...", "h-live"),
        ("/live?channel=9f2c", "/live?...", "h-live"),
        ("/live?123", "/live?...", "h-live"),
        ("/live#9f2c", "/...", "h"),
    ],
)
def test_only_what_is_known_to_be_harmless_is_shown_or_stored(path, shown, name):
    [info] = store(f"rtsp://me:pw@h{path}")
    assert info.origin == f"rtsp://h{shown}"
    assert info.name == (name or "h-cam-channel-1-subtype-0")


def test_a_stored_digest_is_salted():
    [first], [second] = store("rtsp://h/TOKEN"), store("rtsp://h/TOKEN")
    assert first.address_digest != second.address_digest


@pytest.mark.parametrize("text", ["rtsp://h/cam?profileToken=ch{}", "rtsps://h:7441/TOKEN{}"])
def test_addresses_that_differ_only_in_a_hidden_part_are_two_sources(text):
    one, two, three = map(text.format, "123")
    known = store(one, two)
    first, second = (info.name for info in known)
    assert first != second
    assert list_names(two, one, known=known) == [second, first]
    assert list_names(two, known=known) == [second]
    assert list_names(three, known=known)[0] not in (first, second)


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://me:{}@h/hall",
        "http://h/videostream.cgi?loginuse=me&loginpas={}",
        "rtsp://h/user=me_password={}_channel=1_stream=0.sdp",
    ],
)
def test_a_changed_password_is_the_same_source(text):
    [info] = store(text.format("old"))
    assert list_names(text.format("new"), known=[info]) == [info.name]
    assert len(list_names(text.format("old"), text.format("new"))) == 1


def test_a_corrected_address_takes_the_name_of_one_that_never_worked():
    assert list_names("rtsp://h/hall", known=store("rtsp://h/hal", started=None)) == ["h"]


@pytest.mark.parametrize(
    ("origin", "same", "other"),
    [
        ("/hall", "/hall", "/hall2"),
        ("/cam?profileToken=***&x=1", "/cam?profileToken=ch1&x=1", "/cam?profileToken=ch1&x=2"),
        ("/cam?loginpas=old&x=1", "/cam?loginpas=new&x=1", "/cam?loginpas=old&x=2"),
        ("/a_password=***_channel=1", "/a_password=p_channel=1", "/a_password=p_channel=2"),
    ],
)
def test_the_first_versions_sources_carry_on(origin, same, other):
    known = [SourceInfo(name="old", origin=f"rtsp://h{origin}", is_live=True, started=STARTED)]
    assert list_names(f"rtsp://me:pw@h{same}", known=known) == ["old"]
    assert list_names(f"rtsp://me:pw@h{other}", known=known) != ["old"]


def test_a_login_that_ffmpeg_would_cut_is_refused():
    assert list_names(f"rtsp://admin:{'!$&*' * 30}@h/live") == ["h-live"]
    with pytest.raises(SettingsError, match="too long"):
        list_names(f"rtsp://admin:{'#' * 48}@h/live")


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://host/user=admin&password=hunter2&channel=1",
        "rtsp://host/user=admin_password=hunter2_channel=1_stream=0.sdp",
        "rtsp://host/user=admin&password=hunter2@hunter2&channel=1",
        "rtsp://host:554/live?pwd=hunter2",
        "rtps://admin:hunter2@host/main",
        "rtsp:/admin:hunter2@host/main",
        "admin:hunter2@host/main",
        "rtsp://admin:hunter2",
        "192.0.2.1/hunter2",
        "camera.local:7441/hunter2",
        "camera/video.cgi?pwd=hunter2",
    ],
)
def test_odd_and_mistyped_addresses_keep_their_password(text):
    try:
        shown = repr(make_plan([text], Settings()))
    except ValueError as error:
        shown = str(error)
    assert "hunter2" not in shown


def test_a_password_from_the_environment_is_taken_literally(monkeypatch):
    monkeypatch.setenv("LOBBY", "50%41")
    settings = Settings().replace(live={"password_env": "LOBBY"})
    [source] = make_plan(["rtsp://admin@host/main"], settings).sources
    assert source.address.reveal() == "rtsp://admin:50%2541@host/main"
    monkeypatch.delenv("LOBBY")
    with pytest.raises(ValueError, match="not set"):
        make_plan(["rtsp://admin@host/main"], settings)
