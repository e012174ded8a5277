import threading
from pathlib import Path

import cv2
import numpy as np
import pytest

from handspan import Frame, HandspanError, frames
from handspan.core.text import read_text
from handspan.media.background import in_groups, newest, read_ahead
from handspan.media.folders import left_out_note
from handspan.media.ordering import in_natural_order
from handspan.media.source import parse_sources


def test_a_folder_is_read_in_the_order_people_number_it(tmp_path):
    for number in (10, 2, 1):
        cv2.imwrite(str(tmp_path / f"f{number}.PNG"), np.full((4, 4), number, np.uint8))
    (tmp_path / "._f1.PNG").write_bytes(b"resource fork")
    assert [(f.image[0, 0, 0], f.time) for f in frames(tmp_path, fps=10)] == [(1, 0), (2, 0.1), (10, 0.2)]
    with pytest.raises(HandspanError, match="--fps"):
        frames(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        "1700000000.0 1700000000.033 1700000000.067 1700000000.1 1700000000.133 1700000000.5 1700000001.0",
        "t_9.95 t_10 t_10.25 t_10.5 t_10.75",
        "take1.1 take1.2 take1.9 take1.10 take1.11 take2.1",
        "frame.1 frame.2 frame.10",
        "1700000000.33000000 1700000000.100000000",
        "12.30.5 12.30.15",
    ],
)
def test_decimal_timestamps_and_dotted_counters_keep_their_order(names):
    paths = [Path("rgb", f"{name}.jpg") for name in names.split()]
    assert in_natural_order(paths[::-1]) == paths


def test_a_scan_says_what_it_left_out(tmp_path):
    for name in ("a.jpg", "b.HEIC", "c.avif", "d.jfif", ".DS_Store"):
        (tmp_path / name).touch()
    (tmp_path / "more").mkdir()
    assert left_out_note(tmp_path) is None
    for name in ("a.CR2", "b.cr2", "notes.txt"):
        (tmp_path / name).touch()
    assert left_out_note(tmp_path) == f"{tmp_path}: left out 3 files of other kinds (.cr2, .txt)"


def test_text_in_another_encoding_names_the_remedy(tmp_path):
    (tmp_path / "a.csv").write_text("café", "utf-16")
    with pytest.raises(HandspanError, match=r"a\.csv: is not UTF-8 text; save it as UTF-8$"):
        read_text(tmp_path / "a.csv")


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
