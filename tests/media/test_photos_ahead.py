import threading

import numpy as np
import pytest
from PIL import Image

import handspan
from handspan.core import parallel
from handspan.media.photos_ahead import each_stream


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "cores", lambda: 2)
    for index in range(12):
        Image.fromarray(np.full((4, 4, 3), index, np.uint8)).save(tmp_path / f"{index}.png")
    return [tmp_path / f"{index}.png" for index in range(12)]


def test_photos_are_worked_on_together_and_come_in_order(paths):
    pair = threading.Barrier(2, timeout=20)

    def stream_of(index):
        pair.wait()
        return handspan.frames(paths[index])

    assert [frame.image[0, 0, 0] for stream in each_stream(paths, stream_of, True) for frame in stream] == [*range(12)]


def test_a_bad_photo_fails_in_its_turn_and_stops_no_other(paths):
    paths[1].write_text("no image")
    streams = each_stream(paths, lambda index: handspan.frames(paths[index]), True)
    assert len([*next(streams)]) == 1
    with pytest.raises(handspan.HandspanError, match=r"1\.png"):
        next(next(streams))
    assert sum(len([*stream]) for stream in streams) == 10


def test_closing_early_leaves_the_rest_unread(paths):
    read = []
    streams = each_stream(paths, lambda index: read.append(index) or handspan.frames(paths[index]), True)
    next(next(streams))
    streams.close()
    parallel.wait_for_helpers()
    assert max(read) < 4
