"""Swipes, the pinch and held poses as events, and the options that choose between them."""

import numpy as np
import pytest
from support import assert_refused, begun, json_lines, performed, run, save_landmarks, write

import handspan
from handspan.control.bindings import default_config, read_bindings
from handspan.control.controller import Controller
from handspan.gestures.selection import Vocabulary, other_groups
from handspan.gestures.streams import events_by_frame
from handspan.media.landmarks import pose_frames
from handspan.synth.gesture_keys import FIST, KEYS, ONE, OPEN, Key, pose

SIZE = (640, 480)
NOBODY = np.full((30, 21, 3), np.nan, np.float32)
THUMB = pose((), thumb_cmc_flexion=-20, thumb_cmc_abduction=0, thumb_mcp_flexion=0, thumb_ip_flexion=-10)
_PARTS = [f"index_{joint}_flexion" for joint in ("mcp", "pip", "dip")]
_PARTS += ["thumb_cmc_flexion", "thumb_cmc_abduction", "thumb_mcp_flexion", "thumb_ip_flexion"]
PINCHED = pose((), **dict(zip(_PARTS, (50, 48, 22, 28, 20, 10, 8), strict=True)))
READY_TO_PINCH = pose((), **dict(zip(_PARTS, (30, 32, 15, 10, 25, 5, 5), strict=True)))
THUMBS_UP = [Key(0.4, THUMB, y=0, lean=-1.3), Key(1.8, THUMB, y=0, lean=-1.3)]
CLICK = [Key(0.4, READY_TO_PINCH), Key(0.5, READY_TO_PINCH), Key(0.2, PINCHED), Key(0.3, PINCHED)]
RELEASE = [Key(0.2, READY_TO_PINCH), Key(0.4, READY_TO_PINCH)]
ENDS = {"left": (0.1, 0.09), "right": (-0.1, 0.09), "up": (0, -0.02), "down": (0, 0.16)}
OPPOSITE = {"left": "right", "right": "left", "up": "down", "down": "up"}


def events_of(poses, fps=30, **options):
    results = events_by_frame(handspan.Recognizer(**options), pose_frames(poses, fps, SIZE))
    events = [event for _, events in results for event in events]
    assert [event.phase for event in events] == ["begin", "end"] * (len(events) // 2)
    return events


def names(keys, gestures, **options):
    return begun(events_of(jittered(performed(keys)), gestures=gestures, **options))


def jittered(poses, pixels=1.0):
    return poses + np.random.default_rng(0).normal(0, pixels, poses.shape).astype(np.float32)


def swipe(way, seconds, shape=OPEN, rest=0.3):
    start, end = ENDS[OPPOSITE[way]], ENDS[way]
    return [Key(0.1, shape, *start), Key(0.2, shape, *start), Key(seconds, shape, *end), Key(rest, shape, *end)]


@pytest.mark.parametrize("seconds", [0.25, 1.5])
@pytest.mark.parametrize("way", ENDS)
def test_a_swipe_is_one_event_and_its_return_stroke_none(way, seconds):
    back = Key(seconds, OPEN, *ENDS[OPPOSITE[way]])
    assert names([*swipe(way, seconds), back, back._replace(seconds=0.3)], "swipes") == [f"swipe_{way}"]


@pytest.mark.parametrize("stride", [1, 2, 3])
def test_repeated_swipes_count_at_any_frame_rate_and_distance(stride):
    once = swipe("left", 0.4, rest=0.1)
    poses = performed([*once, once[0]._replace(seconds=0.6), *once[1:]])[::stride]
    for scale in (1, 0.3):
        assert begun(events_of(jittered(poses * scale), 30 / stride, gestures="swipes")) == ["swipe_left"] * 2


def test_a_wind_up_is_no_swipe_and_a_rest_allows_the_other_way():
    wind_up = [Key(0.2, OPEN, 0.06), Key(0.9, OPEN, -0.1), Key(0.25, OPEN, 0.1), Key(0.5, OPEN, 0.1)]
    assert names(wind_up, "swipes") == ["swipe_left"]
    assert names(swipe("left", 0.4, rest=1.5) + swipe("right", 0.4), "swipes") == ["swipe_left", "swipe_right"]


def test_a_mirror_image_swipes_the_same_way():
    poses = performed(swipe("left", 0.4)) * np.float32((-1, 1, 1)) + np.float32((640, 0, 0))
    assert begun(events_of(poses, gestures="swipes", mirrored=True)) == ["swipe_left"]


def test_raising_and_lowering_the_hand_and_moving_a_fist_are_no_swipes():
    through_the_edge = performed(
        [Key(0.1, OPEN, y=0.25), Key(0.5, OPEN, y=0), Key(2, OPEN, y=0), Key(0.5, OPEN, y=0.25)]
    )
    assert events_of(np.concatenate([NOBODY, through_the_edge, NOBODY]), gestures="swipes") == []
    low, high = Key(0.6, OPEN, y=0.1, bow=2.4), Key(0.6, OPEN, y=0)
    assert names([low, low, high, high._replace(seconds=2), low, low], "swipes") == []
    assert names(swipe("left", 0.4, FIST), "swipes") == names(swipe("left", 0.4, ONE), "swipes") == []


@pytest.mark.parametrize("stride", [1, 2])
def test_a_pinch_begins_within_100_ms_of_contact_and_ends_on_release(stride):
    poses = jittered(performed(CLICK + RELEASE), 2)[::stride]
    begin, end = events_of(poses, 30 / stride, gestures="pinch")
    assert abs(begin.time - 1.1) <= 0.1
    assert 1.4 < end.time <= 1.65


def test_one_bad_frame_does_not_end_a_pinch():
    poses = performed([*CLICK, Key(1, PINCHED), *RELEASE])
    poses[45], poses[55:58] = poses[0], np.nan
    assert begun(events_of(poses, gestures="pinch")) == ["pinch"]


@pytest.mark.parametrize("start", [OPEN, ONE], ids=["open", "one"])
@pytest.mark.parametrize("seconds", [0.2, 0.6])
def test_making_a_fist_is_no_pinch(start, seconds):
    assert names([Key(0.5, start), Key(seconds, FIST), Key(0.6, FIST), Key(seconds, start)], "pinch") == []


def test_the_pointer_stays_put_as_the_fingers_close():
    def travel(gestures):
        recognizer, places = handspan.Recognizer(gestures=gestures), []
        for frame in pose_frames(performed(CLICK + RELEASE), 30, SIZE):
            recognizer.update_frame(frame)
            places += [(pointer.x * 640, pointer.y * 480) for pointer in recognizer.pointers]
        return np.ptp(places, axis=0).max()

    assert travel("pinch") < 1 < 30 < travel("ipn")


def test_a_pose_lasts_while_it_is_held():
    events = events_of(jittered(performed([*THUMBS_UP, Key(0.3, OPEN), Key(1, OPEN)]), 2), gestures="poses")
    assert begun(events) == ["thumbs_up", "open_palm"]
    assert events[0].time < 0.6
    assert 2.2 < events[1].time < 2.9


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (swipe("left", 0.3), "swipe_left"),
        (swipe("up", 1.2), "swipe_up"),
        (KEYS["throw_left"][1:], "throw_left"),
        (KEYS["zoom_out"][1:], "zoom_out"),
        (CLICK + RELEASE, "pinch"),
    ],
)
def test_one_movement_gives_one_event_when_all_are_on(keys, expected):
    assert names(keys, "all") == [expected]


def test_the_default_is_the_13_and_names_choose_among_them():
    keys = THUMBS_UP + KEYS["point_one_finger"] + KEYS["throw_left"]
    assert names(keys, None) == ["point_one_finger", "throw_left"]
    assert names(keys, " Throw-Left, thumbs up,") == ["thumbs_up", "throw_left"]
    assert len(handspan.Recognizer(gestures="all").gestures) == 30
    assert other_groups(handspan.GESTURES).endswith("swipes, pinch, poses")


def test_a_model_s_class_or_a_taught_gesture_replaces_a_built_in_one():
    vocabulary = Vocabulary(("ok", "knob"), ("wave", "Pinch me"))
    assert vocabulary.choose(None) == ("ok", "knob", "wave", "Pinch me")
    assert vocabulary.choose("pinch") == ("wave", "Pinch me", "pinch")
    assert vocabulary.choose(["pinch-me", "model"]) == ("ok", "knob", "Pinch me")


def test_a_hand_outside_the_zone_begins_nothing_and_has_no_pointer():
    keys = KEYS["point_one_finger"] + THUMBS_UP
    assert names(keys, "all", zone=(0.8, 0, 1, 1)) == []
    assert names(keys, "all", zone=(0.1, 0.1, 0.9, 0.9)) == names(keys, "all") != []
    assert names(swipe("left", 0.4), "swipes", zone=(0, 0, 0.5, 1)) == ["swipe_left"]
    recognizer = handspan.Recognizer(zone=(0.8, 0, 1, 1))
    recognizer.update_frame(next(pose_frames(performed(keys), 30, SIZE)))
    assert recognizer.pointers == []


def test_sensitivity_sets_how_far_a_swipe_must_go():
    def found(metres, sensitivity):
        keys = [Key(0.3, OPEN, 0), Key(0.4, OPEN, metres), Key(0.5, OPEN, metres)]
        return len(names(keys, "swipes", sensitivity=sensitivity))

    assert [found(0.09, each) for each in (0.5, 1)] == [0, 1]
    assert [found(0.17, each) for each in (0, 0.5)] == [0, 1]


def test_the_wake_gesture_switches_the_others_on_and_off_and_so_does_leaving():
    pinch, wake = performed(CLICK + RELEASE), performed([*THUMBS_UP, Key(0.3, READY_TO_PINCH)])
    poses = np.concatenate([pinch, wake, pinch, wake, pinch, wake, *[NOBODY] * 11, pinch])
    events = events_of(poses, gestures="pinch", wake="thumbs_up")
    assert begun(events) == ["thumbs_up", "pinch", "thumbs_up", "thumbs_up"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"gestures": "swipe"}, "did you mean swipes"),
        ({"gestures": ","}, "names none"),
        ({"gestures": 3}, "expected names"),
        ({"wake": "poses"}, "wake: 'poses' is not a gesture"),
        ({"zone": (0, 0, 640, 480)}, "zone: must be"),
        ({"zone": (0.5, 0, 0.4, float("nan"))}, "zone: must be"),
        ({"gestures": "pinch", "sensitivity": 2}, "from 0 to 1"),
    ],
)
def test_bad_choices_are_refused_at_the_call(options, words):
    with pytest.raises(handspan.HandspanError, match=words):
        handspan.Recognizer(**options)


def test_the_command_takes_the_choices(tmp_path):
    path = save_landmarks(tmp_path / "a.npz", performed(swipe("up", 0.4)))
    result = run("gestures", path, "--json", "--gestures", "swipes,pinch", "--zone", "0,0,1,1", "--side", "right")
    assert [line["gesture"] for line in json_lines(result.stdout)] == ["swipe_up"] * 2
    assert_refused(run("gestures", path, path, "--gestures", "thumb_up"), "thumbs_up")


class Recorder(list):
    def __getattr__(self, name):
        return lambda *values: self.append((name, *values))


def test_in_control_a_pinch_clicks_in_one_place_and_drags(tmp_path):
    config = write(tmp_path / "pinch.toml", default_config(["pinch"]))
    bindings, desktop = read_bindings(config, handspan.GESTURES, ["pinch", "thumbs_up"], "thumbs_up"), Recorder()
    recognizer, controller = (
        handspan.Recognizer(gestures="pinch,thumbs_up"),
        Controller(bindings, desktop, False, print),
    )
    drag = [*CLICK, Key(0.8, PINCHED, x=0.02), *(key._replace(x=0.02) for key in RELEASE)]
    for frame in pose_frames(jittered(performed(THUMBS_UP + CLICK + RELEASE + drag)), 30, SIZE):
        events = recognizer.update_frame(frame)
        controller.update(frame.time, recognizer.hands, recognizer.pointers, events)
    buttons = [index for index, call in enumerate(desktop) if call[0] == "button"]
    assert [desktop[index][2] for index in buttons] == [True, False, True, False]
    assert buttons[1] == buttons[0] + 1
    assert desktop[buttons[2] - 1][1] - desktop[buttons[3] - 1][1] > 0.1


def test_the_swipes_from_the_field(data):
    found = {
        path.stem: [event.gesture for event in handspan.recognize(path, fps=10, size=(720, 540), gestures="swipes")]
        for path in (data / "field" / "swipes").glob("*.npz")
    }
    assert found == {"circle": [], "palm_to_fist": [], "swipe_left": ["swipe_left"], "swipe_up": ["swipe_up"]}
