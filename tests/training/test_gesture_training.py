import numpy as np
import puppet
import pytest
from support import run, save_landmarks

from handspan.core.vocabulary import ACTIONS, Segment
from handspan.datasets.ipn import Recording
from handspan.gestures.features import in_view, sequence_features
from handspan.gestures.model import GestureModel
from handspan.gestures.network import Network
from handspan.gestures.probabilities import IPN_HEADS
from handspan.training.gestures.repeats import halved
from handspan.training.gestures.sequences import Corpus, Splicer


def recording(keys, gesture):
    poses = puppet.perform(keys)
    return Recording("v", "s", poses, [Segment(gesture, 0, len(poses) / 30)])


def test_a_mirrored_throw_gets_the_other_label():
    splicer = Splicer(Corpus([recording(puppet.THROW_LEFT, "throw_left")]), np.random.default_rng(0))
    seen = set()
    for _ in range(20):
        example = splicer.draw(90)
        throwing = (example.targets[:, 1] > 0) & (example.targets[:, 1] <= len(ACTIONS))
        if throwing.any():
            thumb_side = np.median(example.poses[throwing, 5, 0] - example.poses[throwing, 17, 0]) > 0
            seen |= {(bool(thumb_side), ACTIONS[k - 1]) for k in example.targets[throwing, 1]}
    assert seen == {(True, "throw_left"), (False, "throw_right")}


def test_halving_leaves_one_opening():
    video = recording(puppet.OPEN_TWICE, "open_twice")
    half = halved(video, video.segments[0])
    opened = np.linalg.norm(half.poses[:, 12] - half.poses[:, 0], axis=1) > 180
    assert (np.count_nonzero(np.diff(opened)), half.segments[0].gesture) == (1, "no_gesture")


def test_numpy_runs_what_pytorch_trained():
    torch = pytest.importorskip("torch")
    from handspan.training.gestures.module import GestureModule

    torch.manual_seed(0)
    module = GestureModule().eval()
    poses = in_view(puppet.perform(puppet.SAMPLE, 15), (640, 480))
    poses[:2] = poses[40:45] = np.nan
    logits = module(torch.from_numpy(sequence_features(np.stack([poses, poses * np.float32([-1, 1, 1])]))))
    network = Network(GestureModel({name: layer[None] for name, layer in module.affine_layers().items()}))
    probabilities = np.array([network.step(pose) for pose in poses])
    for head in (IPN_HEADS.holding, IPN_HEADS.age):
        np.testing.assert_allclose(probabilities[:, head], logits[..., head].softmax(-1).mean(0).detach(), atol=1e-5)


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    torch = pytest.importorskip("torch")
    from handspan.training import loop

    def train(checkpoint, report):
        torch.manual_seed(0)
        module = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(4, 4))

        def loss(batch, device):
            return module(torch.from_numpy(batch).to(device)).square().mean()

        loop.fit(module, lambda random: random.random((8, 4), np.float32), loss, 20, 0, tmp_path / checkpoint, report)
        return module[1].weight

    def interrupt(done, loss):
        raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 10)
    with pytest.raises(KeyboardInterrupt):
        train("broken.pt", interrupt)
    reports = []
    assert torch.equal(train("broken.pt", lambda done, _: reports.append(done)), train("whole.pt", lambda *_: None))
    assert reports == [20]


def test_the_command_trains_a_model_that_recognises_its_data(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "landmarks").mkdir()
    (tmp_path / "annotations").mkdir()
    track = save_landmarks(tmp_path / "landmarks/v.npz", puppet.perform(puppet.POINT_ONE + puppet.THROW_LEFT))
    # Not the usual name for the throw, so that only the new model can give it.
    (tmp_path / "annotations/Annot_List.txt").write_text("v B0A 1 84\nv G11 85 143\n")
    result = run("train", "gestures", tmp_path, "-o", tmp_path / "m.npz", "--members", 1, "--steps", 120)
    assert result.returncode == 0, result.stderr
    assert "zoom_out" in run("gestures", track, "--model", tmp_path / "m.npz").stdout
    assert not list(tmp_path.glob("*checkpoints*"))
