"""The app's server without a browser: its guard, and its calls on runs of every kind."""

import http.client
import io
import json
import signal
import subprocess
import sys
import zipfile
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from analytics.annotations import Corrections
from analytics.annotations.names import read_names
from analytics.outputs.export import EXPORTS
from analytics.queries import QUERIES
from analytics.study import Study
from analytics.web import answers
from analytics.web import server as web_server
from analytics.web.app import App
from analytics.web.guard import MOST_REQUEST_BYTES
from tests.analytics.scripted import Gathering, write_party, write_run
from tests.browser import serve  # noqa: F401
from tests.conftest import REPOSITORY

# ruff: noqa: F811


def request(address, path=None, body=None, **headers):
    """To the server at `address`, whatever the headers say."""
    parts = urlsplit(address)
    with closing(http.client.HTTPConnection(parts.hostname, parts.port)) as connection:
        connection.request("GET" if body is None else "POST", path or parts.path, body, headers)
        response = connection.getresponse()
        return response.status, response.read(), response.headers


def call(address, what, **values):
    status, body, _ = request(address, f"{urlsplit(address).path}call/{what}", json.dumps(values))
    assert status == 200
    return json.loads(body)


@pytest.fixture
def party(tmp_path):
    return write_party(tmp_path / "run")


def test_the_command_prints_its_address_first_and_stops_quietly(party):
    command = [sys.executable, "-m", "analytics", "serve", party, "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=REPOSITORY, **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            assert call(address, "state")["result"]["run"] == "run"
        finally:
            process.terminate() if sys.platform == "win32" else process.send_signal(signal.SIGINT)
        said = process.communicate()[1]
    assert "Traceback" not in said and urlsplit(address).path not in said


def test_every_request_needs_the_token_and_our_own_host_and_origin(serve, party):
    address = serve(party)
    own, host = urlsplit(address).path, urlsplit(address).netloc
    status, _, headers = request(address)
    assert (status, headers["cache-control"]) == (200, "no-store")
    assert "default-src 'none'" in headers["content-security-policy"]
    for path in (
        "/",
        "/main.js",
        "/favicon.ico",
        own[:-2] + "/",
        own[:-1] + "x/",
        f"/x{own}",
        "/%FF/",
    ):
        assert request(address, path)[0] == request(address, f"{path}call/state", "{}")[0] == 403
    for name in "camera.invalid", f"{host}.invalid", "", "[":
        assert request(address, Host=name)[0] == 403
    for origin in "null", "http://127.0.0.1", "http://camera.invalid":
        assert request(address, f"{own}call/undo", "{}", Origin=origin)[0] == 403
    assert request(address, f"{own}call/state", "{}", Origin=f"http://{host}")[0] == 200
    assert request(address, Host="localhost:9")[0] == 200  # the near end of a tunnel


def test_a_browser_is_started_with_an_address_that_works_once(party, monkeypatch, capsys):
    server, statuses = web_server.WebServer("index.html", App(party).find_call), []

    def visit_twice(address):
        statuses.extend(request(address)[::2] for _ in range(2))
        server.stop()

    monkeypatch.setattr(web_server.webbrowser, "open", visit_twice)
    server.announce_and_run(opens_browser=True)
    assert [status for status, _ in statuses] == [307, 403]
    assert capsys.readouterr().out.strip().endswith(statuses[0][1]["location"])


def test_no_call_reaches_another_file_and_bad_ones_get_a_reason(serve, party):
    address = serve(party)
    own = urlsplit(address).path
    for path in "run.json", "../app.py", "%2e%2e/app.py", "calibrate/../../app.py", "call/nothing":
        assert request(address, own + path)[0] == 404
    for body in "", "[1]", "{", "[" * 100_000:
        assert request(address, f"{own}call/state", body)[0] == 400
    too_long = {"Content-Length": str(MOST_REQUEST_BYTES + 1)}
    assert request(address, f"{own}call/keep_draft", "", **too_long)[0] == 413
    for filters in {"names": str(party / "run.json")}, {"config": "x.toml"}, {"start": "soon"}:
        assert call(address, "ask", question={"name": "pairs", "filters": filters})["problem"]
    assert call(address, "ask", question={"name": "sql"})["problem"]
    assert call(address, "export", question={"name": "pairs"}, form="../x")["problem"]
    assert "no source" in call(address, "moment", source="' OR 1", at=0)["problem"]
    assert call(address, "moment", source="hall", at="NaN")["problem"]
    assert call(address, "ask", question={"name": "pairs"}, sort='"; FROM x')["result"]["count"]


def test_answers_and_downloads_are_those_of_the_study(serve, party):
    address, filters = serve(party), {"size": "2-3", "min_duration": "2s", "tz": "UTC"}
    for name in QUERIES:
        question = {"name": name, "filters": filters, "periods": ["0..30", "30..80"]}
        answer = call(address, "ask", question=question)
        assert answer.get("result", {}).get("count"), answer
    question = {"name": "pairs", "filters": filters}
    rows = call(address, "ask", question=question, sort="together_s")["result"]["rows"]
    wanted = Study(party, **filters).pairs()["together_s"].to_pylist()
    assert [row["together_s"] for row in rows] == sorted(wanted)
    files = {}
    for form in *EXPORTS, "answer", "report", "methods":
        body = json.dumps({"question": question, "form": form})
        _, files[form], headers = request(address, f"{urlsplit(address).path}call/export", body)
        assert "attachment" in headers["content-disposition"], files[form]
    assert "pairs.csv" in zipfile.ZipFile(io.BytesIO(files["csv"])).namelist()
    assert len(files["answer"].splitlines()) == len(rows) + 1


def test_a_chart_shows_the_greatest_of_the_whole_answer(serve, party, monkeypatch):
    monkeypatch.setattr(answers, "MOST_BARS", 2)
    address, people = serve(party), Study(party).people().to_pandas()
    for sort, column in ("alone_s", "alone_s"), ("start_s", "in_group_s"):
        chart = call(address, "ask", question={"name": "people"}, sort=sort)["result"]["chart"]
        assert [row[chart["column"]] for row in chart["rows"]] == [*people[column].nlargest(2)]


def test_an_episode_is_corrected_as_a_whole_from_any_moment_of_it(serve, tmp_path):
    spans = (2, 5, 200), (1, 200, 300), (3, 300, 500), (3, 600, 700)  # one episode has three ids
    groups = [Gathering(group_id, (1, 2), start, end) for group_id, start, end in spans]
    run = write_run(tmp_path / "run", range(800), {1: (0, 800), 2: (0, 800)}, groups)
    address = serve(run)
    assert call(address, "correct", source="hall", action="remove_episode", group=[1, 250])[
        "result"
    ]
    assert Study(run).episodes()["start_s"].to_pylist() == [600]
    assert (
        "no longer"
        in call(address, "correct", source="hall", action="remove_episode", group=[2, 9])["problem"]
    )


def test_names_keep_a_file_s_other_rows_and_never_put_anyone_in_two_places(serve, party, tmp_path):
    names = tmp_path / "study.csv"
    names.write_text("Run;Person ID;Name;Team\nother;1;Zoe;red\nrun;4;Ana;blue\n")
    address = serve(party, None, names)

    def name(track, at, name, **more):
        return call(address, "name", source="hall", track=track, at=at, name=name, **more)

    def read():
        found = read_names(names, ["run"]).items()
        return {key[1]: [(n.name, round(max(n.from_s, 0))) for n in own] for key, own in found}

    assert "two places" in name(1, 0, "ana")["problem"]
    assert "unnamed tracks" in name(1, 0, "track 9")["problem"]
    assert read() == {4: [("Ana", 0)]}
    name(5, 60, "Ana"), name(1, 0, "=1+1"), name(1, 30, "Bo", from_here=True)
    name(5, 60, "Anna", instead_of="Ana")
    assert read() == {1: [("=1+1", 0), ("Bo", 30)], 4: [("Anna", 0)], 5: [("Anna", 0)]}
    assert all(kept in names.read_text() for kept in ("Zoe", "red", "blue", "'=1+1"))
    call(address, "undo"), call(address, "undo")
    assert read() == {1: [("=1+1", 0)], 4: [("Ana", 0)], 5: [("Ana", 0)]}
    names.write_text("person_id,name\n1,Ana\n2,Ana\n")  # as by another program
    call(address, "state")
    moment = call(address, "moment", source="hall", at=3)["result"]
    assert "two places" in moment["problem"] and len(moment["people"]) == 2
    assert not Corrections(party).list()


def test_a_run_without_times_is_watched_by_frame(serve, tmp_path):
    groups = [Gathering(1, (1, 2), 2, 6)]
    address = serve(
        write_run(tmp_path / "run", range(9), {1: (0, 9), 2: (0, 9)}, groups, timed=False)
    )
    moment = call(address, "moment", source="hall", at=3)["result"]
    assert (moment["frame"], [person["group_id"] for person in moment["people"]]) == (3, [1, 1])
    assert (
        len(call(address, "timeline", source="hall", from_s=0, to_s=10)["result"]["episodes"]) == 1
    )
