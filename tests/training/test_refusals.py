from dataclasses import replace

import numpy as np
import puppet
import pytest
from support import assert_refused, run, save_landmarks, write

from handspan import HandspanError
from handspan.core.vocabulary import Segment
from handspan.datasets.ipn import Recording
from handspan.datasets.videos import LabelledVideo
from handspan.synth.frames import CLOSE_UP, Recipe, render_shard
from handspan.synth.performance import VIDEO
from handspan.training import pose_bank
from handspan.training.depth.labelled_frames import LabelledFrames
from handspan.training.embedding.training_set import TrainingSet

POSES = puppet.perform(puppet.THROW_LEFT)
THROW = Recording("v", "s", POSES, [Segment("throw_left", 0, len(POSES) / 30)])


@pytest.mark.parametrize("command", ["masks", "lifter", "photos", "depth"])
def test_an_output_that_cannot_be_written_is_refused_before_any_work(command, tmp_path):
    assert_refused(run("train", command, "-o", tmp_path / "no/model"), "no/model", "folder does not exist")
    assert_refused(run("train", command, "-o", tmp_path), tmp_path, "is a folder")


@pytest.mark.parametrize("command", ["gestures", "embedding", "poses"])
def test_the_labels_are_not_overwritten(command, tmp_path):
    (tmp_path / "landmarks").mkdir()
    (tmp_path / "annotations").mkdir()
    save_landmarks(tmp_path / "landmarks/v.npz", POSES)
    write(labels := tmp_path / "annotations/Annot_List.txt", "v G05 1 59\n")
    assert_refused(run("train", command, tmp_path, "-o", labels), labels, "also an input")


def test_options_that_would_be_ignored_are_refused(tmp_path):
    output = ("-o", tmp_path / "model")
    assert_refused(run("train", "depth", "--method", "rdf", "--start", "old.npz", *output), "old.npz", "network")
    nvgesture = ("--method", "c3d", "--dataset", "nvgesture")
    assert_refused(run("train", "gestures", tmp_path, *nvgesture, "--fold", "fit", *output), "fold", "has none")


def test_an_embedding_needs_a_hand_that_makes_an_action():
    for recording, withheld in ((THROW, ["throw_left"]), (replace(THROW, poses=POSES * np.nan), [])):
        with pytest.raises(HandspanError, match="no hand making an action"):
            TrainingSet([recording], withheld, np.random.default_rng(0))


def test_the_bank_of_poses_passes_over_a_video_without_a_hand(tmp_path, monkeypatch):
    monkeypatch.setattr(pose_bank, "_FITTED", 1)
    monkeypatch.setattr(pose_bank, "_GENERATED", 0)
    pose_bank.derive_poses([POSES * np.nan, POSES], tmp_path / "poses.npz", 0)
    assert len(np.load(tmp_path / "poses.npz")["degrees"]) == 1
    with pytest.raises(HandspanError, match="no moving hand"):
        pose_bank.derive_poses([POSES * np.nan], tmp_path / "poses.npz", 0)


def test_a_classifier_needs_a_gesture(tmp_path):
    pytest.importorskip("torch")
    from handspan.baselines.video.clip_trainer import ClipRun, train_clips

    resting = LabelledVideo("v", VIDEO, [Segment("no_gesture", 0, 1)])
    settings = ClipRun("reslight10", False, None, None, 32, 8, 2, 1, 0)
    with pytest.raises(HandspanError, match="no gesture to learn"):
        train_clips([resting], ["a", "b"], settings, tmp_path / "model.pt", tmp_path, 1, lambda *_: None)


def test_depth_training_needs_a_hand_that_shows(tmp_path):
    pytest.importorskip("torch")
    from handspan.training.depth.recipe import _Trainer

    arrays = render_shard(Recipe(CLOSE_UP, close_up=True), 0, 0, 2)
    hidden = LabelledFrames(arrays | {"visible": np.zeros_like(arrays["visible"])})
    with pytest.raises(HandspanError, match="none shows enough of a hand"):
        hidden.sample_hands(np.random.default_rng(0), 1)
    blank = LabelledFrames(arrays | {"depth": 0 * arrays["depth"]})
    with pytest.raises(HandspanError, match="none has readings on a hand"):
        _Trainer(tmp_path, 1, 0.1, 0, 1, lambda *_: None).round(blank, blank, {}, second_round=False)
