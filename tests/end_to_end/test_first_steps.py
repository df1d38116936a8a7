"""What must work in any supported environment. CI also runs these on the oldest versions."""

import av
import numpy as np
import pandas as pd
import pytest
import typer.main
from typer.testing import CliRunner

from analytics.cli.main import app
from analytics.media.video import VideoFile


def list_commands(group, words=()):
    yield words
    for name, command in getattr(group, "commands", {}).items():
        yield from list_commands(command, (*words, name))


@pytest.mark.parametrize("words", list(list_commands(typer.main.get_command(app))), ids=" ".join)
def test_every_command_shows_its_help(words):
    done = CliRunner().invoke(app, [*words, "--help"])
    assert done.exit_code == 0, done.exception
    assert "Usage:" in done.stdout and "<bool>" not in done.stdout


def test_tags_that_are_not_utf8_do_not_stop_a_video(tmp_path):
    path = tmp_path / "tagged.mkv"
    with av.open(path, "w") as container:
        container.metadata["title"] = "caf?-title"
        stream = container.add_stream("libx264", 10)
        stream.codec_context.width = stream.codec_context.height = 32
        for _ in range(3):
            picture = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), format="rgb24")
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    path.write_bytes(path.read_bytes().replace(b"caf?", "café".encode("latin-1")))
    assert len(list(VideoFile(path).read())) == 3


def test_a_real_clip_goes_from_video_to_answers(cli, data, tmp_path):
    run = tmp_path / "run"
    cli("run", data / "video" / "epfl_campus4_c0" / "video.mp4", "--out", run, "--duration", 43)
    groups = pd.read_parquet(run / "groups").query("kind == 'formation' and 840 <= frame <= 1030")
    assert (groups["size"] == 3).sum() >= 0.95 * 191
    assert "circle" in cli("query", run, "episodes").stdout
    cli("report", run, "--out", tmp_path / "report.html")
    cli("render", run, "--from", 35, "--to", 36, "--out", tmp_path / "seen.mp4")
    assert VideoFile(tmp_path / "seen.mp4").probe().duration_s == pytest.approx(1, abs=0.1)
