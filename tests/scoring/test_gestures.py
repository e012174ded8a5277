import pytest
from hypothesis import given
from hypothesis import strategies as st

from handspan.core.vocabulary import Detection, Segment
from handspan.scoring.gestures import levenshtein_accuracy, match, score_gestures

sequences = st.lists(st.sampled_from("abcd"), max_size=12)


def test_the_papers_example():
    assert levenshtein_accuracy([list("123456789")], [list("1274566789")]) == pytest.approx(77.78, abs=0.005)


def test_edits_are_pooled_over_videos_and_not_clipped():
    assert levenshtein_accuracy([["a"], ["a", "b", "c"]], [[], ["a", "b", "c"]]) == 75
    assert levenshtein_accuracy([["a"]], [["b", "b", "b"]]) == -200
    assert levenshtein_accuracy([[]], [["a"]]) is None


@given(sequences.filter(bool), sequences)
def test_the_edit_distances_bounds(truth, found):
    edits = round(len(truth) * (1 - levenshtein_accuracy([truth], [found]) / 100))
    assert abs(len(truth) - len(found)) <= edits <= max(len(truth), len(found))
    assert (edits == 0) == (truth == found)


def test_only_the_first_event_in_a_segments_window_is_right():
    segments = [Segment("a", 1, 2), Segment("a", 5, 6), Segment("a", 6, 7)]
    times = [0.9, 1.5, 1.8, 3.1, 6.5, 8]
    assert match(segments, [Detection("a", time) for time in times]) == [None, segments[0], None, None, *segments[1:]]


def test_all_the_figures():
    video = [Segment("point_one_finger", 0, 10), Segment("zoom_in", 10, 12), Segment("no_gesture", 12, 30)]
    found = [Detection("point_one_finger", 0.75), Detection("zoom_in", 11.5), Detection("zoom_out", 20)]
    score = score_gestures({"a": video, "drifting": video}, {"a": found}, untimed={"drifting"})
    assert (score.levenshtein_accuracy, score.event_recall, score.wrong_actions_per_minute) == (25, 100, 2)
    assert (score.action_lag_from_end, score.pointing_lag_from_start) == (-0.5, 0.75)
    assert score.event_precision == pytest.approx(200 / 3)
