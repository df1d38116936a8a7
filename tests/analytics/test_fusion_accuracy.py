from benchmarks.fusion import fuse_room, score_floor


def test_ten_people_in_a_small_room_from_four_cameras_boxes(data, tmp_path):
    room = data / "floors" / "cmc2"
    scores = score_floor(room / "world.csv", fuse_room(room, tmp_path))
    assert scores["MOTA"] >= 90 and scores["IDF1"] >= 82
