import numpy as np
import puppet
import pytest

from handspan import HandspanError
from handspan.core.vocabulary import GESTURES
from handspan.gestures.architecture import LAYERS
from handspan.gestures.features import in_view
from handspan.gestures.model import SHIPPED, GestureModel
from handspan.gestures.network import Network
from handspan.gestures.probabilities import IPN_HEADS


def test_a_model_survives_saving(tmp_path):
    model = GestureModel.load()
    model.save(tmp_path / "copy.model")
    for name, layer in GestureModel.load(tmp_path / "copy.model").layers.items():
        np.testing.assert_array_equal(layer, model.layers[name])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": "other"}, "not a gesture model"),
        ({"version": 3}, "version 3"),
        ({"embed": np.ones(3)}, "'embed'"),
        ({"held": [1, 2]}, "'held'"),
        ({"held": ["a", "a"]}, "distinct"),
        ({"held": ["a"]}, "'heads'"),
    ],
)
def test_other_files_are_refused(tmp_path, change, cause):
    np.savez(tmp_path / "m.npz", **dict(np.load(SHIPPED)) | change)
    with pytest.raises(HandspanError, match=cause):
        GestureModel.load(tmp_path / "m.npz")


def test_probabilities_are_distributions_even_for_a_collapsed_hand():
    network = Network(GestureModel.load())
    for pose in [*in_view(puppet.perform(puppet.THROW_LEFT)[:3], (640, 480)), np.zeros((21, 3), np.float32)]:
        probabilities = network.step(pose)
        assert [probabilities[head].sum() for head in IPN_HEADS.distributions] == pytest.approx([1, 1, 1], abs=1e-5)


def test_version_1_models_keep_their_meaning():
    """Users' trained models depend on the features and the architecture: changing either needs a new version."""
    layers = {
        name: np.sin(np.arange((i + 1) * o) ** 2 % 1009).reshape(1, i + 1, o) * 2 / i**0.5
        for name, (i, o) in LAYERS.items()
    }
    network = Network(GestureModel({name: layer.astype(np.float32) for name, layer in layers.items()}))
    probabilities = [network.step(pose) for pose in in_view(puppet.perform(puppet.THROW_LEFT, 15), (640, 480))]
    assert probabilities[17][[0, 1, 3, 8, 30]] == pytest.approx([0.90352, 0.06000, 0.07832, 0.02488, 0.09897], abs=2e-4)


def test_the_shipped_model_knows_its_classes_and_training_videos():
    model = GestureModel.load()
    assert (model.classes, len(set(model.training_videos))) == (GESTURES, 148)


def test_a_version_1_file_opens_with_ipn_hands_classes(tmp_path):
    layers = {name: layer.astype(np.float16) for name, layer in GestureModel.load().layers.items()}
    np.savez(tmp_path / "v1.npz", format="handspan gesture model", version=1, **layers)
    model = GestureModel.load(tmp_path / "v1.npz")
    assert (model.classes, model.training_videos) == (GESTURES, ())
    assert all(np.array_equal(model.layers[name], layer) for name, layer in layers.items())
