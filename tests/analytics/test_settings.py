from pathlib import Path

import pytest

from analytics.settings import Settings, load_settings
from analytics.sources.plan import read_source_settings

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.fixture
def load(tmp_path):
    def write_and_load(text):
        (tmp_path / "a.toml").write_text(text, encoding="utf-8-sig")
        return load_settings(tmp_path / "a.toml")

    return write_and_load


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("tracking.lag = 1", "did you mean tracking.lag_s"),
        ("grouping.lag_s = -1", "grouping.lag_s = -1"),
        ("output.rows_per_s = nan", "output.rows_per_s"),
        ("recording.time_zone = 'CEST/Paris'", "no such zone"),
        ("recording.name_pattern = '%H%M'", "the year"),
        ("[tracking", "not TOML"),
        ("sources.a = {}", "either url or path"),
        ("sources.a = {path = 'x', camera.tilt = 3}", "sources.a: there is no setting camera.tilt"),
    ],
)
def test_a_mistake_is_named(load, text, named):
    with pytest.raises(ValueError, match=named):
        load(text)


@pytest.mark.parametrize(
    "text",
    [
        "sources.a = 'rtsp://u:hunter2@h/'",
        "sources = ['rtsp://u:hunter2@h/']",
        "sources.a.path = 'rtsp://u:hunter2@h/'",
        "sources.a = {url = 'rtsp://u:hunter2@h/', path = 'x'}",
        "sources.a = {url = 'rtsp://h/', password = 'hunter2'}",
        "sources.a = {url = 'rtsp://h/', camera = 'rtsp://u:hunter2@h/'}",
        "camera = 'rtsp://u:hunter2@h/'",
        "live.password_env = 'hunter2!'",
        "events.mqtt = ['mqtt://u:hunter2@h']",
    ],
)
def test_no_message_repeats_a_password(load, text):
    with pytest.raises(ValueError) as refusal:
        load(text)
    assert "hunter2" not in str(refusal.value)


def test_a_source_changes_only_what_it_names_and_paths_start_from_the_file(load, tmp_path):
    (tmp_path / "p.csv").write_text("u_px,v_px,x_m,y_m\n0,0,0,0\n9,0,1,0\n9,9,1,1\n0,9,0,1\n")
    settings = load("""
        camera = {person_height_m = 1.6, field_of_view_deg = 50}
        sources.a = {path = "clips", ground_points = "p.csv", camera.field_of_view_deg = 70}""")
    camera = read_source_settings(settings, "a").camera
    assert (camera.person_height_m, camera.field_of_view_deg) == (1.6, 70)
    assert len(camera.ground_points) == 4
    assert settings.sources["a"].path == tmp_path / "clips"


def test_the_default_preset_holds_the_defaults():
    assert load_settings(CONFIGS / "default.toml").model_dump() == Settings().model_dump()


def test_the_other_presets_change_only_how_hard_the_detector_works():
    presets = [load_settings(CONFIGS / f"{name}.toml") for name in ("fast", "default", "accurate")]
    fast, default, accurate = (preset.detector.keyframes_per_s for preset in presets)
    assert fast < default < accurate
    assert presets[0].model_fields_set == presets[2].model_fields_set == {"detector"}


def test_every_setting_is_in_the_docs():
    page = (CONFIGS.parent / "docs" / "settings.md").read_text(encoding="utf-8")
    for section, values in Settings().model_dump(exclude={"sources"}).items():
        described = page.split(f"## `[{section}]`")[1].split("\n## ")[0]
        assert [key for key in values if f"`{key}`" not in described] == []
