import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support import centred, mean_error, photo, random_postures, shown

import handspan
from handspan.baselines.photos import plain
from handspan.cli.methods import photo_pose_method
from handspan.core.geometry import procrustes
from handspan.synth.performance import CAMERA

MODEL = handspan.default_model()


@pytest.fixture
def torch(monkeypatch):
    """timm is replaced by one small network, so that nothing is downloaded."""
    torch = pytest.importorskip("torch")
    nn = torch.nn

    def create_model(name, pretrained, num_classes):
        return nn.Sequential(nn.AvgPool2d(8), nn.Flatten(), nn.Linear(768, 128), nn.ReLU(), nn.Linear(128, num_classes))

    monkeypatch.setitem(
        sys.modules, "timm", SimpleNamespace(create_model=create_model, is_model=lambda name: name == "tiny")
    )
    return torch


def test_fit_beats_the_mean_shape():
    image, truth = photo(shown(20)), MODEL.joints(shown(20))
    (hand,) = handspan.Detector().detect(image, camera=CAMERA)
    found = [MODEL.joints(poser(MODEL, image, CAMERA, hand)) for poser in (plain.fitted, plain.mean_shape)]
    fitted, mean = (mean_error(procrustes(joints, truth)(joints), truth) for joints in found)
    assert fitted < 0.6 * mean and mean_error(found[0], truth) < 0.08


@pytest.mark.parametrize("method", ["network", "fit"])
def test_a_model_that_would_be_ignored_is_refused(method, tmp_path):
    with pytest.raises(handspan.HandspanError, match=r"cnn\.pt: .*only --method parameter-cnn"):
        photo_pose_method(method, tmp_path / "cnn.pt", None)


def test_the_layer_is_the_model(torch):
    from handspan.baselines.photos.hand_layer import HandLayer

    postures = replace(random_postures(3), position=np.zeros((3, 3)), size=np.ones(3))
    joints, vertices = HandLayer(MODEL)(
        *(torch.tensor(part).float() for part in (postures.rotation, postures.angles, postures.shape))
    )
    assert np.allclose(joints, MODEL.joints(postures), atol=1e-4) and np.allclose(
        vertices, MODEL.skin(postures), atol=1e-4
    )


@pytest.mark.parametrize("left", [False, True])
def test_true_parameters_give_back_the_hand(torch, left):
    from handspan.baselines.photos.parameter_cnn import Crop, ParameterCnn

    posture = replace(random_postures(1, left=left)[0], position=np.array([0.15, -0.1, 0.5]), size=np.array(0.18))
    truth, network = MODEL.joints(posture), ParameterCnn("tiny", MODEL.shapes, False, False)
    hand = handspan.Hand(CAMERA.project(truth), np.zeros(21), side="left" if left else "right")
    network.forward = lambda *_: torch.tensor(Crop.around(hand.pixels, CAMERA, left).parameters(posture)[None])
    assert mean_error(MODEL.joints(network.posture(MODEL, photo(), CAMERA, hand)), truth) < 1e-6


def test_training_with_every_option_fits_labelled_images(torch, tmp_path):
    from handspan.baselines.photos.parameter_cnn import ParameterCnn
    from handspan.baselines.photos.trainer import PhotoRun, train_photos
    from handspan.core.pose import Pose
    from handspan.core.skeletons import FREIHAND

    postures = [shown(20), shown(140)]
    samples = [
        SimpleNamespace(camera=CAMERA, color=lambda p=p: photo(p), hands=[Pose(FREIHAND, MODEL.joints(p, FREIHAND))])
        for p in postures
    ]
    train_photos(
        samples, MODEL, PhotoRun("tiny", False, True, True, True, 24, 200, 0), tmp_path / "cnn.pt", 1, lambda *_: None
    )
    network = ParameterCnn.load(tmp_path / "cnn.pt", MODEL)
    for posture in postures:
        hand = handspan.Hand(CAMERA.project(truth := MODEL.joints(posture)), np.zeros(21), side="right")
        assert (
            mean_error(centred(MODEL.joints(network.posture(MODEL, photo(posture), CAMERA, hand))), centred(truth))
            < 0.02
        )
