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


def test_the_fast_preset_changes_only_how_hard_the_detector_works():
    presets = [load_settings(CONFIGS / f"{name}.toml") for name in ("fast", "default")]
    fast, default = (preset.detector.keyframes_per_s for preset in presets)
    assert fast < default
    assert presets[0].model_fields_set == {"detector"}


def test_every_setting_is_in_the_docs():
    page = (CONFIGS.parent / "docs" / "settings.md").read_text(encoding="utf-8")
    for section, values in Settings().model_dump(exclude={"sources"}).items():
        described = page.split(f"## `[{section}]`")[1].split("\n## ")[0]
        assert [key for key in values if f"`{key}`" not in described] == []


@pytest.mark.parametrize(
    "path", [r"C:\videos\x", r"C:\new\takes", r"D:\Users\me", r"\\nas\rooms", "C:\\films\\"]
)
def test_a_windows_path_in_double_quotes_is_told_to_use_single_ones(tmp_path, path):
    (tmp_path / "a.toml").write_text(f'[sources.door]\npath = "{path}"\n')
    with pytest.raises(ValueError, match="single quotes"):
        load_settings(tmp_path / "a.toml")
    (tmp_path / "a.toml").write_text(f"[sources.door]\npath = '{path}'\n")
    assert "door" in load_settings(tmp_path / "a.toml").sources


def test_a_word_processors_quotes_are_named(tmp_path):
    (tmp_path / "a.toml").write_text("[live]\ntransport = “tcp”\n", encoding="utf-8")
    with pytest.raises(ValueError, match=r"line 2.*left double quotation mark"):
        load_settings(tmp_path / "a.toml")


@pytest.mark.parametrize("count", [12, 14])
def test_opencvs_longer_lists_of_distortion_terms_are_read(count):
    lens = {"camera_matrix": [[500, 0, 320], [0, 500, 240], [0, 0, 1]]}
    terms = [-0.2, 0.05, 0.001, 0.002, 0.01, 0.1, 0.02, 0.003, *[0] * (count - 8)]
    read = Settings().replace(camera={"intrinsics": lens | {"distortion": terms}})
    assert read.camera.intrinsics.distortion == tuple(terms[:8])
    with pytest.raises(ValueError, match="CALIB_THIN_PRISM_MODEL"):
        Settings().replace(camera={"intrinsics": lens | {"distortion": [*terms[:-1], 0.1]}})
