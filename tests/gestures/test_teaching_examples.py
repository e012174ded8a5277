"""Which hands `teach` learns from, and its other kinds of example: negatives, photos and two hands."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from support import HORNS, WAVE, assert_refused, begun, examples_of, performed, photo, run, save_landmarks

import handspan
from handspan.gestures.examples import example_of
from handspan.gestures.taught import Taught
from handspan.gestures.teaching import with_examples
from handspan.gestures.templates import Matcher, Templates, template_of
from handspan.synth.gesture_keys import KEYS, OPEN, Key
from handspan.synth.performance import postures

SIZE = (640, 480)


def frames_of(*tracks):
    for index, poses in enumerate(zip(*tracks, strict=True)):
        frame = handspan.Frame(None, SIZE, index / 30, index)
        frame.hands = [handspan.Hand(pose[:, :2], pose[:, 2], id=number) for number, pose in enumerate(poses)]
        yield frame


def events(taught, *tracks):
    recognizer = handspan.Recognizer(taught=taught, only_taught=True)
    found = [e for frame in frames_of(*tracks) for e in recognizer.update_hands(frame.hands, frame.time, SIZE)]
    return begun(found + recognizer.flush())


def pair(keys, seed):
    """A right hand and its mirror image, side by side."""
    right = performed(keys, seed) - np.float32([130, 0, 0])
    return right, right * np.float32([-1, 1, 1]) + np.float32([SIZE[0], 0, 0])


def hanging(like):
    return np.tile(like[:1] * np.float32([1, -1, 1]) + np.float32([0, 720, 0]), (len(like), 1, 1))


def test_a_hanging_hand_is_not_learned():
    waving, other = pair(WAVE, 0)
    example = example_of(frames_of(hanging(other), waving), False, "wave")
    assert np.allclose(example, example_of(frames_of(waving), False, "wave"))
    taught = with_examples(Taught.of([]), "wave", [example], None)[0]
    assert events(taught, hanging(other), hanging(waving)) == []
    assert events(taught, hanging(other), waving) == ["wave"]


def test_a_two_handed_gesture_fires_once_and_needs_both_hands(tmp_path):
    examples = [example_of(frames_of(*pair(WAVE, seed)), False, "both") for seed in range(3)]
    taught, outcome = with_examples(Taught.of([]), "both", examples, None)
    taught.save(tmp_path / "my.gestures")
    taught, (right, left) = Taught.load(tmp_path / "my.gestures"), pair(WAVE, 9)
    assert outcome.hands == 2
    assert events(taught, right, left) == events(taught, left, right) == ["both"]
    assert events(taught, right) == events(taught, right, hanging(left)) == []


def test_negative_examples_silence_a_near_miss_and_are_kept(tmp_path):
    file, once = tmp_path / "my.gestures", [key._replace(bow=0.4) for key in WAVE]
    handspan.teach("wave", examples_of(WAVE, tmp_path, "wave"), file)
    assert events(Taught.load(file), performed(once, 9)) == ["wave"]
    assert (
        run("teach", "no_gesture", *examples_of(once, tmp_path, "once"), "-o", file).stdout
        == "no_gesture: 5 examples\n"
    )
    handspan.teach("horns", examples_of(HORNS, tmp_path, "horns")[:1], file)
    handspan.forget("horns", file)
    taught = Taught.load(file)
    assert (taught.names, events(taught, performed(once, 9)), events(taught, performed(WAVE, 9))) == (
        ["wave"],
        [],
        ["wave"],
    )
    handspan.forget("no_gesture", file)
    assert not Taught.load(file).negatives


def test_a_pose_is_taught_from_a_photo(tmp_path):
    posture = postures(HORNS)[30]
    Image.fromarray(photo(replace(posture, position=np.add(posture.position, (0.04, -0.02, 0.05))))).save(
        tmp_path / "a.png"
    )
    assert handspan.teach("horns", [tmp_path / "a.png"], tmp_path / "my.gestures").static
    taught = Taught.load(tmp_path / "my.gestures")
    assert events(taught, performed([*KEYS["point_one_finger"], *HORNS, Key(0.3, OPEN), Key(1.5, OPEN)])) == ["horns"]
    with pytest.raises(handspan.HandspanError, match="is a photo"):
        handspan.teach("horns", [tmp_path / "a.png"], tmp_path / "my.gestures", static=False)


def test_teaching_at_the_same_time_keeps_both(tmp_path):
    lessons = {"wave": examples_of(WAVE, tmp_path, "wave")[:1], "horns": examples_of(HORNS, tmp_path, "horns")[:1]}
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: handspan.teach(name, lessons[name], tmp_path / "my.gestures"), lessons))
    assert sorted(Taught.load(tmp_path / "my.gestures").names) == ["horns", "wave"]


def test_options_that_cannot_apply_are_refused(tmp_path):
    wave, file = save_landmarks(tmp_path / "wave.npz", performed(WAVE)), tmp_path / "my.gestures"
    assert_refused(run("teach", "--list", "--side", "left", "-o", file), "--side", "no effect")
    assert_refused(run("teach", "no_gesture", wave, "--static", "-o", file), "--static", "no effect")
    with pytest.raises(handspan.HandspanError, match="no second hand"):
        handspan.teach("wave", [wave], file, hands=2)
    assert not file.exists()


@pytest.mark.parametrize("speed", [0.6, 1, 1.7])
def test_a_template_matches_its_movement_at_other_speeds_and_not_its_reverse(speed):
    throw = performed(KEYS["throw_left"])[10:50]
    templates = Templates([[template_of(throw[::2])], [template_of(throw[::-2])]])
    matcher = Matcher(templates)
    own, reverse = np.min([matcher.step(throw[int(row)]) for row in np.arange(0, len(throw), 2 * speed)], axis=0)
    assert own < 0.3 < 0.6 < reverse


def test_a_sign_does_not_fire_on_someone_standing_still(data, tmp_path):
    sign = data / "video/signs/no.mkv"
    assert handspan.teach("no", [sign], tmp_path / "my.gestures").hands == 1
    recognizer = handspan.Recognizer(taught=tmp_path / "my.gestures", only_taught=True)
    standing = next(handspan.track(sign)).hands
    assert standing
    assert [e for step in range(90) for e in recognizer.update_hands(standing, step / 15, SIZE)] == []
    assert begun(handspan.recognize(sign, taught=tmp_path / "my.gestures", only_taught=True)) == ["no"]
