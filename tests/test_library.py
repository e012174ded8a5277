import inspect
import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support import SAMPLE, photo, shown

import handspan
from handspan import HandspanError
from handspan.synth.performance import CAMERA
from handspan.tracking.temporal_fit import TemporalFit

IMAGE = photo(shown())
BLANK = np.zeros((48, 64, 3), np.uint8)


@pytest.fixture(scope="module")
def hand():
    return handspan.Tracker().update(IMAGE, 0)[0]


def test_a_recognizers_hands_are_fitted_only_when_read_and_as_a_trackers_are(monkeypatch):
    tracker, recognizer = handspan.Tracker(), handspan.Recognizer(every_frame=True)
    images = [photo(shown(140 + 2 * index)) for index in range(4)]
    expected = [tracker.update(image, index / 30)[0].joints for index, image in enumerate(images)]
    for index, image in enumerate(images):
        recognizer.update(image, index / 30)
        np.testing.assert_array_equal(recognizer.hands[0].joints, expected[index])
    monkeypatch.setattr(TemporalFit, "_fits", None)
    recognizer.update(IMAGE, 1)
    assert recognizer.hands[0].side == "right"


def test_opencvs_channel_order(hand):
    swapped = IMAGE[..., ::-1]
    recognizer = handspan.Recognizer(bgr=True)
    recognizer.update(swapped, 0)
    for found in (handspan.Tracker(bgr=True).update(swapped, 0), recognizer.hands):
        np.testing.assert_array_equal(found[0].pixels, hand.pixels)
    np.testing.assert_array_equal(
        handspan.Detector(bgr=True).detect(swapped)[0].pixels, handspan.Detector().detect(IMAGE)[0].pixels
    )


def test_the_least_score():
    assert handspan.Tracker(min_score=1).update(IMAGE, 0) == handspan.Detector(min_score=1).detect(IMAGE) == []


def test_only_the_side_that_is_asked_for():
    assert [len(handspan.Tracker(side=side).update(IMAGE, 0)) for side in ("left", "right")] == [0, 1]


@pytest.mark.parametrize("kind", [handspan.Tracker, handspan.Recognizer])
def test_a_reset_or_the_end_of_a_block_starts_a_new_stream(kind):
    with kind() as stateful:
        stateful.update(BLANK, 9)
        stateful.reset()
        stateful.update(BLANK, 5)
    stateful.update(BLANK, 1)
    with pytest.raises(HandspanError, match="never decrease"):
        stateful.update(BLANK, 0)


@pytest.mark.parametrize(
    ("kind", "step", "cause"),
    [
        (handspan.Recognizer, 33, "milliseconds"),
        (handspan.Recognizer, 1, "frame numbers"),
        (handspan.Recognizer, 0, "its time in seconds"),
        (handspan.Tracker, 33, "milliseconds"),
        (handspan.Tracker, 0, "its time in seconds"),
    ],
)
def test_times_that_are_not_seconds(kind, step, cause):
    stateful = kind()
    with pytest.raises(HandspanError, match=cause):
        for index in range(10):
            stateful.update(BLANK, step * index)


def test_landmarks_as_fractions_are_refused(hand):
    fractions = handspan.Hand(hand.normalized[:, :2], hand.normalized[:, 2])
    with pytest.raises(HandspanError, match="fractions"):
        handspan.Recognizer().update_hands([fractions], 0, (640, 480))


def test_intrinsics_of_another_resolution_are_refused_unless_they_are_a_crops():
    with pytest.raises(HandspanError, match="outside the 640x480 image"):
        handspan.Detector().detect(IMAGE, camera=(1100, 1100, 640, 360))
    assert handspan.Detector().detect(IMAGE, camera=handspan.Camera(1100, 1100, 640, 360, crop=True))


@pytest.mark.parametrize("legacy", [False, True])
def test_mediapipes_results(hand, legacy):
    joints = [SimpleNamespace(x=x, y=y, z=z) for x, y, z in hand.normalized]
    result = SimpleNamespace(hand_landmarks=[joints], handedness=[[SimpleNamespace(category_name="Right")]])
    if legacy:
        labels = [SimpleNamespace(classification=[SimpleNamespace(label="Left")])]
        result = SimpleNamespace(multi_hand_landmarks=[SimpleNamespace(landmark=joints)], multi_handedness=labels)
    [converted] = handspan.from_mediapipe(result, (640, 480))
    np.testing.assert_allclose(converted.points, hand.points, atol=1e-3)
    assert converted.side == "right"


def test_fitting_takes_a_camera_as_numbers_and_a_model_as_a_path(hand):
    np.testing.assert_array_equal(*(handspan.fit(pixels=hand.pixels, camera=c).angles for c in (CAMERA, CAMERA.values)))
    with pytest.raises(HandspanError, match="MANO_RIGHT"):
        handspan.fit(hand.joints, model="MANO_RIGHT.pkl")


@pytest.mark.parametrize("follow", [handspan.track, handspan.recognize])
def test_bad_arguments_raise_at_the_call(follow):
    with pytest.raises(HandspanError, match="hands"):
        follow(SAMPLE, hands=99)
    with pytest.raises(HandspanError, match=r"missing\.mp4"):
        follow("missing.mp4")
    with pytest.raises(HandspanError, match="backend"):
        follow(SAMPLE, backend=sys)
    with pytest.raises(TypeError, match="bogus"):
        follow(SAMPLE, bogus=1)


def test_frames_and_unread_fits_can_be_pickled():
    frame = next(handspan.frames(SAMPLE, lazy=True))
    handspan.Tracker(lazy=True).update_frame(frame)
    copy = pickle.loads(pickle.dumps(frame))
    np.testing.assert_array_equal(copy.image, frame.image)
    np.testing.assert_array_equal(copy.hands[0].mesh().vertices, frame.hands[0].mesh().vertices)


@pytest.mark.parametrize("name", [name for name in handspan.__all__ if not name.isupper()])
def test_a_public_name_shows_its_arguments_and_an_example(name):
    public = getattr(handspan, name)
    assert "Example:" in inspect.getdoc(public)
    if inspect.isfunction(public):
        assert inspect.getfullargspec(public).varkw is None
