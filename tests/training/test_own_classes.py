"""Training on a user's own classes, and the hard negatives of every training."""

import numpy as np
import pytest
from support import HORNS, WAVE, assert_refused, begun, encode, performed, run, save_landmarks, write

import handspan
from handspan.core.vocabulary import NO_GESTURE, Segment
from handspan.datasets.ipn import Recording, read_labels
from handspan.gestures.features import in_view, palm_size, seen
from handspan.gestures.model import GestureModel
from handspan.gestures.probabilities import Heads
from handspan.synth.gesture_keys import FIST, Key
from handspan.synth.performance import images
from handspan.training.gestures.hard_negatives import IdleMotion
from handspan.training.gestures.own_classes import heads_for, read_own, with_rest
from handspan.training.gestures.validation import split

REST = [Key(0.3, FIST), Key(1.2, FIST)]


def labelled_folder(folder, videos):
    rows = ["video,gesture,start_frame,end_frame"]
    for seed in range(videos):
        parts = [performed(keys, seed) for keys in (REST, WAVE, REST, HORNS, REST)]
        ends = np.cumsum(list(map(len, parts)))
        rows += [f"take{seed},Big Wave,{ends[0] + 1},{ends[1]}", f"take{seed},horns,{ends[2] + 1},{ends[3]}"]
        save_landmarks(folder / f"take{seed}.npz", np.concatenate(parts))
    write(folder / "labels.csv", "\n".join(rows))
    return folder


def recordings(folder, fps=None):
    return read_own(folder, read_labels(folder, fps=1), False, fps, pytest.fail)


def test_the_command_learns_new_classes_and_scores_held_out_videos(tmp_path):
    pytest.importorskip("torch")
    folder, model = labelled_folder(tmp_path, 5), tmp_path / "mine.model"
    result = run("train", "gestures", folder, "-o", model, "--members", 1, "--steps", 70)
    assert "found 2 of 2 gestures (100.0%), and 0 wrong events" in result.stdout, result.stderr
    held_out = result.stdout.splitlines()[0].removeprefix("held out: ")
    loaded = GestureModel.load(model)
    assert {f"take{seed}" for seed in range(5)} - set(loaded.training_videos) == {held_out}
    assert begun(handspan.recognize(folder / f"{held_out}.npz", model=model)) == ["big_wave", "horns"]


def test_the_examples_show_which_classes_are_held(tmp_path):
    videos = recordings(labelled_folder(tmp_path, 2))
    assert heads_for(videos, None) == Heads(("horns",), ("big_wave",))
    assert heads_for(videos, []) == Heads((), ("big_wave", "horns"))
    with pytest.raises(handspan.HandspanError, match="'nod' is not a class"):
        heads_for(videos, ["nod"])


def test_labels_count_a_videos_own_frames(tmp_path):
    shown = list(images([Key(0.01, FIST), Key(0.4, FIST)]))[:10]
    encode(tmp_path / "slow.mp4", shown, times=np.arange(10) / 10)
    write(tmp_path / "labels.csv", "slow.mp4,fist,3,7")
    (video,) = recordings(tmp_path)
    assert (video.segments[0].start, video.segments[0].end) == pytest.approx((0.2, 0.7))
    assert len(video.poses) == 30
    assert len(seen(video.poses)) > 20


def test_bad_folders_and_idle_options_are_refused(tmp_path):
    folder = labelled_folder(tmp_path, 1)
    assert_refused(run("train", "gestures", folder, "-o", folder / "take0.npz"), "take0.npz")
    assert_refused(run("train", "gestures", folder, "-o", folder / "m.npz", "--batch", 4), "--batch", "no effect")
    write(folder / "labels.csv", "take0,wave,9000,9010")
    with pytest.raises(handspan.HandspanError, match="a label starts at frame 9000"):
        recordings(folder)
    write(folder / "labels.csv", "other,wave,1,10")
    with pytest.raises(handspan.HandspanError, match="such as other"):
        recordings(folder)


def test_all_that_is_not_labelled_is_rest():
    video = with_rest(Recording("v", "v", np.zeros((300, 21, 3)), [Segment("a", 1, 2), Segment("b", 2, 3)]))
    assert [s.gesture for s in video.segments] == [NO_GESTURE, "a", "b", *[NO_GESTURE] * 3]
    assert [s.start for s in video.segments] == [0, *(s.end for s in video.segments[:-1])]
    assert video.segments[-1].end == 10


def test_a_subject_is_held_out_whole_and_no_class_is_lost():
    names = [(subject, "rare" if subject == "a" else "usual") for subject in "aabbccdd"]
    videos = [Recording(str(n), subject, np.zeros(0), [Segment(name, 0, 1)]) for n, (subject, name) in enumerate(names)]
    for seed in range(5):
        used, held_out = ({video.subject for video in part} for part in split(videos, 0.5, seed))
        assert (len(held_out), used & held_out, "a" in used) == (2, set(), True)


@pytest.mark.parametrize("side", [1, -1])
def test_idle_motion_lowers_the_hand_and_brings_it_back(side):
    poses, random = in_view(performed(WAVE), (640, 480)) * np.float32([side, 1, 1]), np.random.default_rng(0)
    motion = IdleMotion(poses)
    drawn = [motion.excursion(random, poses[0], True, False)[0] for _ in range(40)]
    shown, palm = seen(np.concatenate(drawn)), palm_size(poses[0])
    low = shown[shown[:, 0, 1] > poses[0, 0, 1] + 4 * palm]
    assert np.mean(low[:, 9, 1] > low[:, 0, 1]) > 0.8
    assert np.median(palm_size(shown)) == pytest.approx(palm, rel=0.05)
    assert np.nanmedian([np.abs(each[-1] - poses[0]).max() for each in drawn]) < 0.3 * palm
