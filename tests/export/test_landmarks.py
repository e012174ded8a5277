import numpy as np
import pytest
from support import WAVE, performed

from handspan import Frame, Hand, Tracker
from handspan.export.landmarks import write_landmarks
from handspan.export.tracks import writing_tracks
from handspan.media.landmarks import read_landmarks

SIZE = (640, 480)


def write_tracks(path, frames, mirrored):
    with writing_tracks(path, sources=1, one_frame=False, forearm=False) as add:
        for frame in Tracker().follow(frames, ahead=True):
            add("a", frame)


@pytest.mark.parametrize("write", [write_landmarks, write_tracks])
def test_training_files_hold_the_waving_hand_and_not_the_more_confident_hanging_one(tmp_path, write):
    waving = performed(WAVE)[:24]
    hanging = np.float32(waving[0] * (0.6, -0.6, 0.6) + (0, 540, 0))

    def frames():
        for index, pose in enumerate(waving):
            frame = Frame(None, SIZE, index / 30, index)
            frame.hands = [Hand(hanging[:, :2], hanging[:, 2], 0, "left"), Hand(pose[:, :2], pose[:, 2], 1, "right")]
            yield frame

    write(tmp_path / "a.npz", frames(), mirrored=False)
    np.testing.assert_allclose(read_landmarks(tmp_path / "a.npz", SIZE), waving, atol=0.5)
