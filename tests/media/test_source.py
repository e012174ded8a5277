import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from handspan import Frame, HandspanError, frames
from handspan.media import camera
from handspan.media.background import in_groups, newest, read_ahead
from handspan.media.source import parse_sources


def test_a_folder_is_read_in_the_order_people_number_it(tmp_path):
    for number in (10, 2, 1):
        cv2.imwrite(str(tmp_path / f"f{number}.PNG"), np.full((4, 4), number, np.uint8))
    (tmp_path / "._f1.PNG").write_bytes(b"resource fork")
    assert [(f.image[0, 0, 0], f.time) for f in frames(tmp_path, fps=10)] == [(1, 0), (2, 0.1), (10, 0.2)]
    with pytest.raises(HandspanError, match="--fps"):
        frames(tmp_path)


def test_arguments():
    assert parse_sources(["0", "a.jpg", "b.jpg"], None) == [0, "a.jpg", "b.jpg"]
    assert parse_sources(["10.jpg", "9.jpg", "a.mp4"], 30) == [[Path("9.jpg"), Path("10.jpg")], "a.mp4"]


def test_landmarks_become_pixels_and_gaps(tmp_path):
    stored = np.random.default_rng(0).random((3, 21, 3))
    stored[1], stored[2] = np.nan, 0
    np.savez(tmp_path / "a.npz", landmarks=stored)
    found = list(frames(tmp_path / "a.npz", fps=10, size=(200, 100)))
    assert [(len(frame.hands), frame.time) for frame in found] == [(1, 0), (0, 0.1), (0, 0.2)]
    np.testing.assert_allclose(found[0].hands[0].pixels, stored[0, :, :2] * (200, 100), rtol=1e-5)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"points": np.zeros((5, 21, 3))}, "no array named 'landmarks'"),
        ({"landmarks": np.zeros((5, 21, 2))}, r"\(5, 21, 2\)"),
        ({"landmarks": np.zeros((0, 21, 3))}, r"\(0, 21, 3\)"),
        ({"landmarks": np.full((5, 21, 3), 300.0)}, "fractions of the frame"),
    ],
)
def test_wrong_landmarks(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(HandspanError, match=cause):
        frames(tmp_path / "a.npz")


def counted(count, finished):
    try:
        for index in range(count):
            yield Frame(None, (4, 4), index, index)
    finally:
        finished.set()


def test_a_slow_reader_of_a_live_source_gets_the_newest_frame():
    started, finished = threading.Event(), threading.Event()

    def live():
        yield Frame(None, (4, 4), -1, -1)
        started.wait(5)
        yield from counted(100, finished)

    stream = newest(live())
    assert next(stream).index == -1
    started.set()
    assert finished.wait(5)
    assert [frame.index for frame in stream] == [99]


def test_reading_ahead_drops_nothing_and_stops_when_closed():
    finished = threading.Event()
    stream = read_ahead(counted(10**9, finished))
    assert [next(stream).index for _ in range(100)] == list(range(100))
    stream.close()
    assert finished.is_set()


def fake_camera(monkeypatch, opens, pictures):
    class Capture:
        released = False

        def __init__(self, index):
            self.left = pictures

        def isOpened(self):
            return opens

        def set(self, *_):
            pass

        def read(self):
            time.sleep(0.005)
            self.left -= 1
            return (True, np.full((4, 6, 3), (255, 0, 0), np.uint8)) if self.left >= 0 else (False, None)

        def release(self):
            Capture.released = True

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    monkeypatch.setattr(camera, "_PATIENCE_SECONDS", 0.1)
    return Capture


@pytest.mark.parametrize(
    ("opens", "pictures", "cause"), [(False, 0, "absent"), (True, 0, "using it"), (True, 3, "stopped")]
)
def test_camera_faults(monkeypatch, opens, pictures, cause):
    capture = fake_camera(monkeypatch, opens, pictures)
    with pytest.raises(HandspanError, match=f"camera 3: .*{cause}"):
        list(frames(3))
    assert capture.released


def test_a_camera_gives_timed_rgb_and_is_released(monkeypatch):
    capture = fake_camera(monkeypatch, True, 10**6)
    stream = frames(0)
    first, second = next(stream), next(stream)
    stream.close()
    assert first.image[0, 0].tolist() == [0, 0, 255]
    assert second.time > first.time >= 0
    assert capture.released


@pytest.mark.parametrize(("size", "sizes"), [((8, 8), [1, 1, 2, 4, 4, 3]), ((3840, 2160), [1] * 15 + [0])])
def test_groups_start_small_fit_in_memory_and_lose_nothing_to_an_error(size, sizes):
    def breaking():
        yield from (Frame(None, size, index, index) for index in range(15))
        raise HandspanError("cut off")

    groups = []
    with pytest.raises(HandspanError, match="cut off"):
        groups.extend(in_groups(breaking(), 4))
    assert [frame.index for group in groups for frame in group] == list(range(15))
    assert list(map(len, groups)) == sizes
