import pytest
from hypothesis import given
from hypothesis import strategies as st

from handspan.core.vocabulary import Detection, Segment
from handspan.datasets.annotations import IPN_CLASSES, read_annotations
from handspan.scoring import dataset_statistics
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
    assert score.figures == pytest.approx(
        {
            "levenshtein_accuracy": 25,
            "isolated_accuracy": None,
            "detection_accuracy": 200 / 3,
            "event_precision": 200 / 3,
            "event_recall": 100,
            "action_lag_from_end": -0.5,
            "pointing_lag_from_start": 0.75,
            "wrong_events_per_minute": 2,
            "wrong_actions_per_minute": 2,
        }
    )
    assert score.confusion["no_gesture"] == {"zoom_out": 1}
    assert "drifting" in score.warnings[0]
    assert "cover 2 of the 4 gestures" in score.warnings[1]
    assert score.counts == {
        **{"videos": 2, "gestures": 4, "edits": 3, "missing_videos": 1},
        **{"timed_videos": 1, "timed_gestures": 2, "missed_gestures": 0, "wrong_events": 1},
    }
    assert [len(video.gestures) for video in score.timed] == [2, 0]


def test_a_video_that_rightly_has_no_event_is_not_missing():
    truth = {"v": [Segment("a", 0, 1)], "calm": [Segment("no_gesture", 0, 9)]}
    score = score_gestures(truth, {"v": [Detection("a", 0.5)]})
    assert (score["levenshtein_accuracy"], score.counts["missing_videos"], score.warnings) == (100, 0, [])


def test_rates_run_over_the_whole_video_if_its_length_is_known():
    truth, found = {"v": [Segment("a", 0, 6)]}, {"v": [Detection("a", 50)]}
    score = score_gestures(truth, found, durations={"v": 60})
    assert (score["wrong_events_per_minute"], score.warnings) == (1, [])


def test_events_in_a_drifting_video_are_matched_by_order():
    truth = [Segment("a", 0, 1), Segment("b", 1, 2), Segment("c", 2, 3)]
    [video] = score_gestures({"v": truth}, {"v": [Detection("a", 5), Detection("c", 6)]}, ["v"]).videos.values()
    assert (video.missed, video.wrong, video.edits) == ([truth[1]], [], 1)


def labelled(*gestures):
    return [Segment(gesture, 3 * index, 3 * index + 3) for index, gesture in enumerate(gestures)]


def scored(truth, called):
    return score_gestures({"v": truth}, {"v": [Detection.of(segment) for segment in called]})


def test_labels_for_the_truths_own_segments_are_isolated_predictions():
    truth, called = labelled("a", "b", "b", "no_gesture"), labelled("a", "a", "b", "b")
    score = scored(truth, called)
    assert (score["isolated_accuracy"], score["detection_accuracy"]) == pytest.approx((200 / 3, 75))
    assert score.confusion == {"a": {"a": 1}, "b": {"a": 1, "b": 1}, "no_gesture": {"b": 1}}
    assert score["action_lag_from_end"] is None
    assert scored(truth, called[:3])["detection_accuracy"] is None
    assert scored(truth, [Segment("a", 0, 2)])["isolated_accuracy"] is None


def test_mirrored_throws_and_times_in_frames_are_named():
    truth = labelled("throw_left", "a", "b", "throw_right", "c", "throw_right")
    assert "mirrored" in scored(truth, labelled("throw_right", "a", "b", "throw_left", "c", "throw_left")).warnings[0]
    in_frames = [Detection(segment.gesture, 30 * segment.end) for segment in truth]
    assert "seconds" in score_gestures({"v": truth}, {"v": in_frames}).warnings[0]
    assert scored(truth, truth).warnings == []


def test_the_papers_tables(data):
    found = dataset_statistics(read_annotations(data / "ipn/annotations/Annot_List.txt"), 30)
    classes = [found.classes[name] for name in IPN_CLASSES.names]
    assert [c.instances for c in classes] == [1431, 1010, 1007, 200, 200, 200, 201, *[200] * 7]
    assert [round(c.mean) for c in classes] == [147, 219, 224, 56, 60, 62, 65, 66, 64, 76, 68, 70, 65, 64]
    # The paper has 27 for throw_left's 26.4.
    assert [round(c.deviation) for c in classes] == [133, 67, 69, 29, 43, 25, 28, 26, 28, 31, 28, 30, 29, 28]
    thousandths = [904, 308, 309, 517, 718, 400, 424, 400, 439, 410, 412, 435, 440, 432]
    assert [round(1000 * c.normalised_deviation) for c in classes] == thousandths
    assert (found.frames, found.gestures.instances, round(found.mean_video_frames, 1)) == (800_491, 4218, 4002.5)
    assert (round(found.gestures.mean), round(found.gestures.normalised_deviation, 2)) == (140, 0.43)
