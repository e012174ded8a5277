import numpy as np
import pytest
from support import HORNS, WAVE, begun, performed

from handspan import Hand, HandspanError, Recognizer
from handspan.core.frame import Frame
from handspan.core.vocabulary import GROUPS
from handspan.gestures.features import in_view
from handspan.gestures.taught import Taught
from handspan.synth.performance import FPS, SIZE
from handspan.web.live.guide import GUIDE_KEYS
from handspan.web.live.hints import Hints
from handspan.web.live.recorder import SECONDS, Recorder
from handspan.web.live.teacher import Teacher, example_counts


def hand_of(points):
    return Hand(points[:, :2], points[:, 2])


@pytest.mark.parametrize("name", [name for group in ("swipes", "pinch", "poses") for name in GROUPS[group]])
def test_what_the_guide_shows_is_recognised(name):
    recognizer, events = Recognizer(gestures="swipes,pinch,poses"), []
    for index, points in enumerate(performed(GUIDE_KEYS[name])):
        events += recognizer.update_hands([hand_of(points)], index / FPS, SIZE)
    assert name in begun(events + recognizer.flush())


@pytest.mark.parametrize(
    ("length", "pressed", "swapped", "taken"),
    [(20, 15, None, (0, 19)), (100, 90, None, (69, 99)), (100, 10, None, (10, 40)), (20, 15, 10, (0, 19))],
)
def test_a_recording_never_spans_the_loop_or_a_change_of_ids(length, pressed, swapped, taken):
    recorder, examples = Recorder(), []
    for step in range(2 * length):
        if step == swapped:
            recorder.restart(at_start=False)
        if step == pressed:
            recorder.switch(True)
        index = step % length
        examples.append(recorder.add(Frame(None, SIZE, index * SECONDS / 30, index), []))
        examples.append(recorder.end_of_video() if index == length - 1 else None)
    (frames,) = filter(None, examples)
    assert np.allclose((frames[0].index, frames[-1].index), taken, atol=1)


@pytest.mark.parametrize(("level", "zoom", "hint"), [(150, 1, None), (30, 1, "dark"), (150, 0.15, "far")])
def test_hints_wait_until_the_cause_lasts(level, zoom, hint):
    hints, image, hand = Hints(), np.full((48, 64, 3), level, np.uint8), hand_of(zoom * performed(HORNS)[0])
    given = [hints.update(Frame.of(image, step / 10), [hand]) for step in range(20)]
    assert (given[0], given[-1]) == (None, hint)


def test_undo_leaves_a_file_that_was_changed_elsewhere_and_gives_the_examples_back(tmp_path):
    teacher = Teacher(tmp_path / "my.gestures")
    teacher.add(in_view(performed(WAVE), SIZE))
    with pytest.raises(HandspanError, match="the same"):
        teacher.add(teacher.examples[0])
    teacher.teach("wave", None)
    assert [path.name for path in tmp_path.glob("my.*")] == ["my.gestures"]
    Taught.of([]).save(teacher.file)
    with pytest.raises(HandspanError, match="changed elsewhere"):
        teacher.undo()
    assert (teacher.file.exists(), len(Teacher(teacher.file).examples)) == (True, 1)


def test_negative_examples_are_taught_listed_and_undone(tmp_path):
    teacher = Teacher(tmp_path / "my.gestures")
    teacher.add(in_view(performed(WAVE), SIZE))
    assert teacher.teach("no_gesture", None).startswith("Added 1 example of what must set off no")
    assert example_counts(teacher.taught) == {"no_gesture": 1}
    teacher.undo()
    assert (example_counts(teacher.taught), len(teacher.examples)) == ({}, 1)
