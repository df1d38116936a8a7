"""Connecting to mock cameras: Motion JPEG, logins and certificates."""

import ssl
from contextlib import closing

import pytest

from analytics.errors import InputError, SettingsError
from analytics.settings.sources import LiveSettings
from analytics.sources import diagnosis
from analytics.sources.address import Address
from analytics.sources.backoff import make_login_backoff
from analytics.sources.camera import LiveCamera, LiveFrame, Outage
from analytics.sources.cameras import SCHEMES
from benchmarks.servers import wait_for
from tests.mock_cameras import MockCamera, make_certificate


def connect(server, scheme, path="video", password=None, **settings):
    login = f"me:{password}@" if password else ""
    address = Address.parse(f"{scheme}://{login}127.0.0.1:{server.port}/{path}", SCHEMES)
    return closing(LiveCamera(address, LiveSettings(**settings)))


def read_until(camera, kind=LiveFrame):
    return wait_for(lambda: [item for item in camera.read(0.1) if isinstance(item, kind)])[0]


def find_refusal(*arguments, **more):
    with connect(*arguments, **more) as camera, pytest.raises(InputError) as refusal:
        read_until(camera)
    return str(refusal.value)


@pytest.mark.parametrize("path", ["video", "no-length"])
def test_motion_jpeg_gives_pictures(path):
    with MockCamera("pw") as server, connect(server, "http", path, "pw") as camera:
        first, second = read_until(camera), read_until(camera)
    assert first.stamp.time_s == 0 < second.stamp.time_s
    assert first.frame.to_rgb().shape == (48, 64, 3) and abs(first.frame.to_rgb().mean() - 128) < 2


def test_no_proxy_sees_a_camera(monkeypatch):
    with MockCamera("pw") as proxy, MockCamera() as server:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.port}")
        monkeypatch.delenv("no_proxy", raising=False)
        with connect(server, "http") as camera:
            assert read_until(camera)


@pytest.mark.parametrize("path", ["snapshot", "page"])
def test_other_things_over_http_are_refused(path):
    with MockCamera() as server:
        assert "no Motion JPEG" in find_refusal(server, "http", path)


def test_a_camera_that_starts_to_refuse_the_login_is_left_alone_for_minutes():
    with MockCamera("old") as server, connect(server, "http", password="old") as camera:
        read_until(camera)
        server.password = "new"
        wait_for(lambda: "next try in 2 minutes" in read_until(camera, Outage).reason)
        assert camera.read(1.2) == [] and server.failed_logins == 1
    backoff = make_login_backoff()
    assert sum(backoff.lengthen() for _ in range(4)) > 1800


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
@pytest.mark.parametrize("digests", [["SHA-1"], ["MD5", "SHA-1"]])
def test_a_digest_that_ffmpeg_lacks_is_named(scheme, digests):
    with MockCamera("pw", digests) as server:
        assert "SHA-1 digest" in find_refusal(server, scheme, password="pw")


@pytest.mark.parametrize("digests", [["SHA-256"], ["MD5", "SHA-256"]])
def test_sha_256_works_or_is_named(digests):
    with MockCamera("pw", digests) as server:
        refusal = find_refusal(server, "rtsp", password="pw")
    assert ("no stream" if "SHA-256" in diagnosis.DIGESTS else "SHA-256 digest") in refusal


def test_a_wrong_password_is_tried_once_and_a_long_one_arrives_whole():
    password = "!$&'()*+,:;<=>@[]^{|}~" * 5
    with MockCamera(password) as server:
        assert "user name or password" in find_refusal(server, "rtsp", password="wrong")
        assert "no stream" in find_refusal(server, "rtsp", password=password)
        assert server.failed_logins == 1


@pytest.mark.parametrize("names", ["DNS:camera.local", None])
def test_a_certificate_for_another_name_has_a_safe_way_through(tmp_path, names):
    certificate = make_certificate(tmp_path / "camera", "camera.local", names)
    trusted = {"ca_file": certificate[0]}
    with MockCamera(certificate=certificate) as server:
        assert "give it, or the authority" in find_refusal(server, "rtsps")
        stranger, _ = make_certificate(tmp_path / "stranger", "stranger")
        assert "holds neither it" in find_refusal(server, "rtsps", ca_file=stranger)
        for wrong in {}, {"certificate_name": "other"}:
            refusal = find_refusal(server, "rtsps", **trusted, **wrong)
            assert "set live.certificate_name = 'camera.local'" in refusal
        assert "no stream" in find_refusal(
            server, "rtsps", **trusted, certificate_name="camera.local"
        )


def test_a_certificate_may_be_der_but_nothing_else(tmp_path):
    certificate = make_certificate(tmp_path / "camera", "camera", "IP:127.0.0.1")
    (der := tmp_path / "a.cer").write_bytes(ssl.PEM_cert_to_DER_cert(certificate[0].read_text()))
    with MockCamera(certificate=certificate) as server:
        with connect(server, "https", ca_file=der) as camera:
            assert read_until(camera)
        with pytest.raises(SettingsError, match="no certificate"):
            connect(server, "https", ca_file=certificate[1])
