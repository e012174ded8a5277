import numpy as np
import pytest

from handspan.depth.architecture import NETWORKS
from handspan.depth.networks import load_network, read_weights
from handspan.tracking import lifter

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("architecture", NETWORKS, ids=lambda network: network.name)
def test_litert_runs_what_pytorch_trains(architecture):
    from handspan.training.depth.module import WindowNetwork

    weights, module = read_weights(), WindowNetwork(architecture)
    module.load_state_dict({key: torch.from_numpy(weights[f"{architecture.key}.{key}"]) for key in module.state_dict()})
    images = np.random.default_rng(0).random((5, architecture.input_size, architecture.input_size, 1), np.float32)
    np.testing.assert_allclose(
        load_network(architecture, weights)(images), module(torch.from_numpy(images)).detach(), atol=1e-3
    )


def test_the_lifter_trains_and_numpy_runs_it(tmp_path, monkeypatch):
    from handspan.training.lifter import predictions, recipe

    monkeypatch.setattr(predictions, "SHARD", 12)
    monkeypatch.setattr(recipe, "_BATCH", 64)
    recipe.train_lifter(tmp_path / "a.npz", shards=1, steps=80, seed=0, workers=1, report=lambda *_: None)
    monkeypatch.setattr(lifter, "WEIGHTS", tmp_path / "a.npz")
    monkeypatch.setattr(lifter, "_layers", lifter._layers.__wrapped__)
    shard = predictions.predict_shard(0, 0)
    found, _ = lifter.lift(shard["points"][:, 0].astype(float), shard["left"] > 0, np.zeros(12), np.zeros(12))
    offsets = [joints - joints.mean(axis=1, keepdims=True) for joints in (found.joints, shard["joints"])]
    assert np.median(np.linalg.norm(offsets[0] - offsets[1], axis=2)) < 0.06
