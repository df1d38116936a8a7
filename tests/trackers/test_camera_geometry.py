import numpy as np
import pytest
from pydantic import ValidationError

from benchmarks.typos import judge, mark_points
from tests.trackers.floor_people import SIZE, View, make_tracks
from trackers.camera import Camera, CameraSettings, FloorLocator, outside_masks
from trackers.camera.ground import fit_ground_points

BARREL = (-0.22, 0.05, 0.001, -0.002, 0.0)
SQUARE = np.array([(-1.5, 6), (1.5, 6), (1.5, 9), (-1.5, 9)])


def intrinsics_of(view):
    matrix = view.matrix.tolist()
    return {"camera_matrix": matrix, "distortion": view.distortion, "fisheye": view.fisheye}


def mark(view, places):
    return np.hstack([view.project(np.pad(places, [(0, 0), (0, 1)])), places])


def measure_misses(camera, view):
    unseen = view.ground_points(60, seed=5)
    return np.linalg.norm(camera.to_floor(unseen[:, :2]) - unseen[:, 2:], axis=1)


@pytest.mark.parametrize(
    "view",
    [
        View(75, distortion=BARREL),
        View(75, distortion=(0.4, 0.02, 0, 0, 0.001, 0.7, 0.08, 0.003)),
        View(160, 50, distortion=(-0.03, 0.004, 0.001, 0), fisheye=True),
    ],
)
def test_a_mounting_with_intrinsics_agrees_with_opencv(view):
    settings = CameraSettings(intrinsics=intrinsics_of(view), height_m=4, tilt_deg=view.tilt)
    camera = FloorLocator(settings, SIZE, hold=True).camera
    points = view.ground_points(40)
    heads = np.pad(points[:, 2:], [(0, 0), (0, 1)], constant_values=1.7)
    assert camera.to_pixels(heads) == pytest.approx(view.project(heads), abs=0.02)
    assert camera.to_floor(points[:, :2]) == pytest.approx(points[:, 2:], abs=0.005)
    assert Camera.model_validate_json(camera.model_dump_json()) == camera


def test_nothing_is_placed_above_the_horizon_or_drawn_from_behind():
    settings = CameraSettings(field_of_view_deg=60, height_m=2, tilt_deg=0)
    camera = FloorLocator(settings, SIZE, hold=True).camera
    assert np.isnan(camera.to_floor([[480, 100]])).all()
    assert np.isnan(camera.to_pixels([[0, -3, 0]])).all()


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("origin", [(0, 0), (512_000, 5_403_000)])
def test_four_points_give_the_whole_camera_in_the_users_coordinates(mirror, origin):
    view, turn = View(85, 30, 4), np.array([[0.6, 0.8], [-0.8, 0.6]]) * [1, mirror]
    points = mark(view, SQUARE)
    points[:, 2:] = points[:, 2:] @ turn + origin
    locator = FloorLocator(CameraSettings(ground_points=points.tolist()), SIZE, hold=True)
    assert locator.camera.position == pytest.approx((*origin, 4), abs=0.15)
    assert locator.camera.lens.field_of_view_deg == pytest.approx(85, abs=2)
    assert "6 or more" in locator.calibrations[0].summary

    (at,) = locator.push(make_tracks(0, [view.box((0, 7))]))
    assert at.positions[0] == pytest.approx(np.array([0, 7]) @ turn + origin, abs=0.12)
    facing_image_right = np.radians(at.bearing_deg[0] + at.handedness * 90)
    assert [np.cos(facing_image_right), np.sin(facing_image_right)] == pytest.approx(
        turn[0], abs=0.03
    )


def test_more_points_correct_distortion_and_report_their_error():
    view = View(80, 35, distortion=BARREL)
    points = view.ground_points(12)
    assert np.median(measure_misses(fit_ground_points(points, SIZE).camera, view)) < 0.03
    assert (
        np.median(measure_misses(fit_ground_points(mark(view, SQUARE), SIZE).camera, view)) > 0.06
    )
    points[:, :2] += np.random.default_rng(0).normal(0, 2, (12, 2))
    rough = fit_ground_points(points, SIZE)
    assert 0.01 < np.median(rough.misses_m) < 0.2
    assert 0 < rough.distance_error < 0.1


@pytest.mark.parametrize("view", [View(70, 90, 6), View(170, 90, 3, fisheye=True), View(15, 20, 6)])
def test_ground_points_serve_overhead_fisheye_and_long_lenses(view):
    camera = fit_ground_points(view.ground_points(12), SIZE).camera
    assert np.median(measure_misses(camera, view)) < 0.08


def test_a_typo_is_named_although_an_odd_lens_would_explain_it():
    points = mark_points(np.random.default_rng(102))
    assert judge(points, None) == "passed"
    points[4, 3] += 2
    assert judge(points, 4) == "named"


def spoil(row, column, value, count=8):
    points = View().ground_points(count)
    points[row, column] = value
    return points


@pytest.mark.parametrize(
    ("points", "reason"),
    [
        (mark(View(), SQUARE[:3]), "At least 4"),
        (mark(View(), SQUARE[[0, 1, 2, 2]]), "only 3 different"),
        (mark(View(), np.array([(0, 6), (0, 7), (0, 8), (0, 9), (2, 7.0)])), "one line"),
        (np.hstack([mark(View(), SQUARE)[:, :2], SQUARE[[0, 1, 3, 2]]]), "inconsistent"),
        (spoil(4, 2, 9.5), "point 5 is inconsistent"),
        (spoil(1, 3, View().ground_points(8)[1, 3] + 1), "point 2 is inconsistent"),
        (spoil(2, 0, 1800), "point 3 is at pixel"),
        (mark(View(), SQUARE) * [1, 1, 100, 100], "in metres"),
    ],
)
def test_bad_points_are_refused_with_the_reason(points, reason):
    with pytest.raises(ValueError, match=reason):
        FloorLocator(CameraSettings(ground_points=points.tolist()), SIZE, hold=True)


def test_settings_follow_the_picture_to_another_resolution_but_not_another_shape():
    view = View(75, distortion=BARREL)
    settings = CameraSettings(
        picture_size=SIZE,
        intrinsics=intrinsics_of(view),
        ground_points=view.ground_points(6).tolist(),
        masks=[[(0, 0), (100, 0), (0, 50)]],
    )
    half = FloorLocator(settings, (480, 270), hold=True)
    assert half.camera.to_floor(view.project([[1, 8, 0]]) / 2)[0] == pytest.approx((1, 8), abs=0.01)
    assert half.settings.masks == [[(0, 0), (50, 0), (0, 25)]]
    with pytest.raises(ValueError, match="960x540"):
        FloorLocator(settings, (640, 480), hold=True)


def test_a_transposed_camera_matrix_is_refused():
    with pytest.raises(ValidationError, match="camera_matrix must be"):
        CameraSettings(intrinsics={"camera_matrix": View().matrix.T.tolist()})


def test_masks_drop_posters_and_masked_floor_but_not_someone_in_front():
    poster, street = (
        [(100, 50), (160, 50), (160, 200), (100, 200)],
        [(300, 300), (500, 300), (400, 400)],
    )
    boxes = np.array(
        [(105, 55, 50, 150), (100, 100, 60, 190), (380, 200, 40, 120), (300, 250, 30, 140)]
    )
    assert outside_masks(boxes, [poster, street]).tolist() == [False, True, False, True]
    assert outside_masks(boxes, []).all()
    assert outside_masks(np.zeros((0, 4)), [poster]).shape == (0,)
