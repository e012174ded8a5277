"""What `track` writes as `.npz` is read back as its video would be."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import puppet
import pytest

import handspan
from handspan import Frame, Hand, HandspanError
from handspan.core.npz import read_arrays, write_arrays
from handspan.export.overwriting import check_replaceable
from handspan.export.tracks import writing_tracks

SIZE, FPS = (1280, 720), 60
# Release 0.4.0's `track --mirrored` on four rendered frames of 800x480 at 50 a second, the last with two hands.
RELEASED = Path(__file__).with_name("tracks_from_0.4.npz")


def take(mirrored):
    """A right hand throws left while a left one points, in a wide frame at 60 a second."""
    throw, point = (puppet.perform(keys) for keys in (puppet.THROW_LEFT, puppet.POINT_ONE))
    for index in range(2 * min(len(throw), len(point)) - 2):
        frame = Frame(None, SIZE, index / FPS, index)
        for id, side, poses, shift in (3, "right", throw, 100), (5, "left", point, 520):
            pose = 1.5 * (poses[index // 2] + poses[(index + 1) // 2]) / 2 + (shift, 0, 0)
            if np.isfinite(pose).all():
                pixels = np.float32((SIZE[0], 0) + pose[:, :2] * (-1, 1) if mirrored else pose[:, :2])
                frame.hands.append(Hand(pixels, np.float32(pose[:, 2]), id, side, 0.9))
        yield frame


def saved(path, sources, mirrored=False):
    with writing_tracks(path, sources=len(sources), one_frame=False, forearm=False) as add:
        for name, frames in sources.items():
            for frame in handspan.Tracker(mirrored=mirrored).follow((each for each in frames), ahead=True):
                add(name, frame)
    return path


def summary(events):
    return [(e.phase, e.gesture, e.hand, e.side, round(e.time, 3)) for e in events]


@pytest.fixture(scope="module")
def own_events():
    recognizer = handspan.Recognizer()
    events = [event for frame in take(False) for event in recognizer.update_frame(frame)] + recognizer.flush()
    assert ("throw_left", 3, "right") in [(event.gesture, event.hand, event.side) for event in events]
    assert {event.hand for event in events} == {3, 5}
    return summary(events)


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_file_gives_its_videos_own_events(tmp_path, own_events, mirrored):
    path = saved(tmp_path / "a.npz", {"a": take(mirrored)}, mirrored)
    for said in {False, mirrored}:
        assert summary(handspan.recognize(path, ends=True, mirrored=said)) == own_events


def test_mirroring_can_be_stated_afterwards(tmp_path):
    path = saved(tmp_path / "a.npz", {"a": list(take(False))[40:42]})
    assert {hand.id: hand.side for hand in next(handspan.track(path, mirrored=True)).hands} == {3: "left", 5: "right"}


def test_several_sources_follow_one_another_with_ids_of_their_own(tmp_path):
    path = saved(tmp_path / "a.npz", {name: list(take(False))[40:42] for name in "ab"})
    frames = list(handspan.frames(path))
    assert np.diff([frame.time for frame in frames]) == pytest.approx([1 / FPS, 5, 1 / FPS])
    assert len({hand.id for frame in frames for hand in frame.hands}) == 4


def test_visibility_is_kept_and_unknown_is_not_zero(tmp_path):
    frame = list(take(False))[40]
    with writing_tracks(path := tmp_path / "a.npz", sources=1, one_frame=False, forearm=False) as add:
        first, second = handspan.Tracker().update_frame(frame)
        frame.hands = [replace(first, visibility=np.full(21, 0.25, np.float32)), replace(second, visibility=None)]
        add("a", frame)
    first, second = next(handspan.frames(path)).hands
    assert (first.visibility.tolist(), second.visibility) == ([0.25] * 21, None)


def test_a_file_from_release_0_4_opens_whole():
    frames = list(handspan.frames(RELEASED))
    assert [(frame.time, frame.size) for frame in frames] == [(index / 50, (800, 480)) for index in range(4)]
    first, second = frames[3].hands
    assert (first.id, first.side, second.id, second.side, frames[3].mirrored) == (1, "right", 0, "left", True)
    assert second.pixels[8] == pytest.approx((251.27, 149.27), abs=0.01)
    assert first.relative_depth[[4, 8, 20]] == pytest.approx((-51.5, -57.8, -52.3), abs=0.1)
    # The file lacks the second hand's measured depths, which were -46.5, -48.5 and -52.3.
    assert second.relative_depth[[4, 8, 20]].mean() == pytest.approx(-49, abs=20)
    check_replaceable(RELEASED)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("version", 2),
        ("row", [3, 9]),
        ("row", [3, 0]),
        ("time", [0, 1, np.nan, 3]),
        ("time", 1.0),
        ("id", [1]),
        ("side", [1, 2]),
        ("pixels", np.full((2, 21, 2), np.inf)),
        ("image_size", np.zeros((4, 2), int)),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, name, value):
    write_arrays(tmp_path / "bad.npz", read_arrays(RELEASED) | {name: np.array(value)})
    with pytest.raises(HandspanError, match=r"bad\.npz"):
        list(handspan.frames(tmp_path / "bad.npz"))
