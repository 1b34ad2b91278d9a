import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scripts import calibrate
from vedute.atlas import Landmark, load_atlas
from vedute.recognition import crops
from vedute.recognition.calibration import confidences
from vedute.recognition.decision import joined, ranked, seen_from, sightings
from vedute.recognition.results import Guess

LEFT, RIGHT = (0, 0, 0.45, 1), (0.55, 0, 1, 1)
PARIS, LAS_VEGAS, TOKYO = (48.86, 2.29), (36.11, -115.17), (35.69, 139.69)


def guess(id, confidence, source=None, region=None, **more):
    known = load_atlas().get(id)
    return Guess(known or Landmark(id, id), confidence, source or ("atlas" if known else "gallery"), region, **more)


def named(guesses):
    return [each.landmark.id for each in sightings(ranked(guesses), 0.9)]


def test_rivals_share_the_confidence_and_others_do_not():
    log_odds = np.log([8, 1])
    assert confidences(log_odds, np.array([[0, 1], [1, 0]])) == pytest.approx([0.8, 0.1])
    assert confidences(log_odds, np.zeros((2, 2))) == pytest.approx([8 / 9, 0.5])


def test_a_part_and_its_whole_give_one_name():
    own, atlas = [guess("big-ben", 0.99, "gallery")], [guess("palace-of-westminster", 0.98)]
    assert named(joined(own, atlas, 0.9)) == ["big-ben"]


def test_two_sure_names_for_one_view_cancel():
    assert named(joined([guess("mill", 0.99)], [guess("eiffel-tower", 0.99)], 0.9)) == []


def test_the_users_own_name_for_an_atlas_landmark_wins():
    own = [guess("dads-tower", 0.95, namesake="eiffel-tower")]
    assert named(joined(own, [guess("eiffel-tower", 0.999)], 0.9)) == ["dads-tower"]


def test_a_twin_is_one_candidate_as_sure_as_the_surer():
    [both] = joined([guess("eiffel-tower", 0.6, "gallery", LEFT)], [guess("eiffel-tower", 0.99)], 0.9)
    assert (both.confidence, both.source, both.region) == (0.99, "gallery", LEFT)


def test_landmarks_in_different_parts_of_a_photo_are_both_named():
    assert named([guess("mill", 0.99, region=LEFT), guess("barn", 0.95, region=RIGHT)]) == ["mill", "barn"]
    assert named([guess("mill", 0.99, region=LEFT), guess("barn", 0.95, region=crops.WHOLE)]) == ["mill"]


def test_a_position_rules_out_the_far_and_favours_the_near():
    assert seen_from(LAS_VEGAS, [guess("eiffel-tower", 1.0)])[0].confidence == 0
    assert named(seen_from(PARIS, [guess("eiffel-tower", 0.85)])) == ["eiffel-tower"]
    assert seen_from(PARIS, [guess("mill", 0.85)])[0].confidence == pytest.approx(0.85)


def test_a_mountain_is_seen_from_afar_and_a_temple_is_not():
    assert named(seen_from(TOKYO, [guess("mount-fuji", 0.98)])) == ["mount-fuji"]
    assert named(seen_from((35.36, 138.73), [guess("senso-ji", 0.9999)])) == []


def test_a_crop_places_its_guess_in_the_whole_photo():
    inner = guess("mill", 0.999, region=(0, 0.5, 0.5, 1), matches=np.array([[0.5, 0.5, 0.1, 0.2]]))
    [placed] = crops.combined([guess("mill", 0.2)], [((0.5, 0, 1, 1), [inner])], 0.9)
    assert placed.region == (0.5, 0.5, 0.75, 1)
    assert placed.matches.tolist() == [[0.75, 0.5, 0.1, 0.2]]


@given(st.lists(st.floats(0, 1), min_size=4, max_size=4), st.tuples(st.floats(-90, 90), st.floats(-180, 180)))
def test_any_confidences_give_a_ranking_of_distinct_landmarks(values, camera):
    own = [guess("mill", values[0]), guess("big-ben", values[1], "gallery")]
    atlas = [guess("big-ben", values[2]), guess("eiffel-tower", values[3])]
    found = joined(seen_from(camera, own), seen_from(camera, atlas), 0.9)
    shares = [each.confidence for each in found]
    assert sorted(each.landmark.id for each in found) == ["big-ben", "eiffel-tower", "mill"]
    assert 1 >= shares[0] >= shares[1] >= shares[2] >= 0
    assert len(named(found)) <= 1


def test_the_fit_recovers_known_weights():
    random = np.random.default_rng(0)
    clues = random.normal(3, 2, (4000, 2, 2))
    log_odds = clues @ [1.0, -0.5] - 2
    chosen = (np.column_stack([log_odds, np.zeros(4000)]) + random.gumbel(size=(4000, 3))).argmax(axis=1)
    episodes = [
        calibrate.Episode(it, 1 - np.eye(2), [n == 0, n == 1], "", "", 0) for it, n in zip(clues, chosen, strict=True)
    ]
    network = calibrate.fit(calibrate.Episodes.of(episodes), units=0, penalty=1e-6)
    assert network.linear == pytest.approx([1, -0.5, -2], rel=0.1)
