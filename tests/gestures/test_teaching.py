import shutil

import numpy as np
import pytest
from support import HORNS, WAVE, assert_refused, begun, examples_of, json_lines, performed, run, save_landmarks

import handspan
from handspan.core.npz import read_arrays, write_arrays
from handspan.gestures.features import in_view
from handspan.gestures.taught import Taught
from handspan.synth.gesture_keys import KEYS
from handspan.synth.performance import write_video

POINT = KEYS["point_one_finger"]


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    wave = handspan.teach("wave", examples_of(WAVE, folder, "wave"), folder / "my.gestures")
    horns = handspan.teach("Rock ♫", examples_of(HORNS, folder, "horns"), folder / "my.gestures")
    assert (wave.static, horns.static, wave.too_like, horns.too_like) == (False, True, (), ())
    return folder / "my.gestures"


@pytest.fixture
def stream(tmp_path):
    return save_landmarks(tmp_path / "stream.npz", performed([*POINT, *WAVE, *POINT, *KEYS["zoom_in"], *HORNS], 9))


def test_taught_gestures_fire_once_beside_the_built_in_ones(taught, stream):
    events = list(handspan.recognize(stream, taught=taught, ends=True))
    assert begun(events) == ["point_one_finger", "wave", "point_one_finger", "zoom_in", "Rock ♫"]
    assert [event.phase for event in events] == ["begin", "end"] * 5


def test_or_in_their_place(taught, stream):
    lines = json_lines(run("gestures", stream, "--taught", taught, "--only-taught", "--json").stdout)
    assert [line["gesture"] for line in lines if line["phase"] == "begin"] == ["wave", "Rock ♫"]


def test_no_built_in_gesture_sets_off_a_taught_one(taught, tmp_path):
    everything = save_landmarks(tmp_path / "all.npz", performed([key for keys in KEYS.values() for key in keys]))
    assert list(handspan.recognize(everything, taught=taught, only_taught=True)) == []


@pytest.mark.parametrize("gesture", list(KEYS)[1:])
def test_the_guides_movements_are_the_gestures(gesture, tmp_path):
    path = save_landmarks(tmp_path / "made.npz", performed(POINT + KEYS[gesture]))
    assert begun(handspan.recognize(path))[:2] == ["point_one_finger", gesture]


def test_gestures_are_added_to_listed_and_removed(taught, tmp_path):
    file = shutil.copy(taught, tmp_path / "copy.gestures")
    write_video(tmp_path / "more.mp4", WAVE)
    assert run("teach", "WAVE", tmp_path / "more.mp4", "-o", file).stdout == "wave: moving, from 6 examples\n"
    listed = run("teach", "--remove", "rock ♫", "--list", "-o", file).stdout
    assert listed.split() == ["gesture", "kind", "examples", "wave", "moving", "6"]
    assert_refused(run("teach", "--remove", "wave", "--static", "-o", file), "--static")
    assert_refused(run("teach", "--remove", "nod", "-o", file), "nod", "wave")


def test_a_lookalike_is_reported(taught, tmp_path):
    file = shutil.copy(taught, tmp_path / "copy.gestures")
    result = run("teach", "hello", *examples_of(WAVE, tmp_path, "hello"), "-o", file)
    assert (result.returncode, "too like wave" in result.stderr) == (0, True)
    assert "open_twice" in handspan.teach("flash", examples_of(KEYS["open_twice"], tmp_path, "flash"), file).too_like


def test_a_later_embedding_learns_a_file_again_from_its_examples(taught, tmp_path):
    stored = read_arrays(taught)
    write_arrays(tmp_path / "old.gestures", stored | {"embedding": "another", "weights": np.zeros((3, 2))})
    assert np.allclose(Taught.load(tmp_path / "old.gestures").weights, stored["weights"], atol=1e-3)


@pytest.mark.parametrize(
    "key", ["names", "static", "rivals", "examples", "frames", "hands", "negatives", "poses", "version"]
)
def test_a_damaged_file_is_refused(taught, tmp_path, key):
    write_arrays(tmp_path / "bad.gestures", read_arrays(taught) | {key: np.array([[1.5, 7]])})
    with pytest.raises(handspan.HandspanError, match=r"bad\.gestures"):
        Taught.load(tmp_path / "bad.gestures")


def test_bad_examples_and_names_change_nothing(taught, tmp_path):
    before, wave = taught.read_bytes(), examples_of(WAVE, tmp_path, "wave")[0]
    empty = save_landmarks(tmp_path / "empty.npz", np.full((60, 21, 3), np.nan))
    long = save_landmarks(tmp_path / "long.npz", np.tile(performed(WAVE), (30, 1, 1)))
    for name, example, words in [("a", empty, "empty.npz: shows no hand"), ("a", long, "30 s"), ("a\nb", wave, "name")]:
        with pytest.raises(handspan.HandspanError, match=words):
            handspan.teach(name, [wave, example], taught)
    with pytest.raises(handspan.HandspanError, match="is not a file of gestures"):
        handspan.teach("a", [wave], empty)
    assert taught.read_bytes() == before


def test_version_1_as_released_opens_whole(tmp_path):
    poses = in_view(performed(HORNS), (640, 480))
    released = {"format": "handspan taught gestures", "version": 1, "embedding": "", "weights": np.zeros(0)}
    released |= {
        "names": ["horns"],
        "static": [True],
        "rivals": ["zoom_in"],
        "examples": [2],
        "frames": [30, len(poses) - 30],
    }
    write_arrays(tmp_path / "v1.gestures", released | {"poses": poses})
    (lesson,) = Taught.load(tmp_path / "v1.gestures").lessons
    assert (lesson.name, lesson.static, lesson.rivals) == ("horns", True, ("zoom_in",))
    assert np.array_equal(np.concatenate(lesson.examples), poses)
