import numpy as np
import pytest

from trackers.fusion.angles import from_evidence, to_evidence


def combine(*views):
    angles_deg, confidence = np.array(views, float).T
    return from_evidence(to_evidence(angles_deg, confidence).sum(0))


def test_one_view_is_passed_on_and_an_unknown_one_adds_nothing():
    assert combine((350, 0.9), (np.nan, 0)) == pytest.approx((350, 0.9), abs=1e-3)
    assert np.isnan(combine((np.nan, np.nan))[0])


def test_the_surer_view_counts_for_more_across_zero():
    angle_deg, confidence = combine((350, 0.96), (30, 0.7))
    assert 350 < angle_deg < 357
    assert confidence > 0.96


def test_views_that_contradict_each_other_leave_doubt():
    assert combine((0, 0.9), (170, 0.9))[1] < 0.5
