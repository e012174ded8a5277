"""Distilling the landmark network."""

import numpy as np
import pytest
from PIL import Image

import handspan
from handspan.core.errors import HandspanError
from handspan.inference.runtime import CpuNetwork
from handspan.training.students.backend import StudentBackend
from handspan.training.students.teacher import JOINTS, SCORE_LOGIT, SHAPES, STEM, feature_network

torch = pytest.importorskip("torch")

from handspan.training.students.export import exported  # noqa: E402
from handspan.training.students.network import Stem, Tail  # noqa: E402
from handspan.training.students.recipe import train_student  # noqa: E402


def noise(side):
    return np.random.default_rng(0).integers(256, size=(side, side, 3), dtype=np.uint8)


def as_batch(array):
    return torch.tensor(array, dtype=torch.float32).permute(2, 0, 1)[None]


def test_the_tail_computes_what_the_teacher_does():
    wanted = dict(zip(SHAPES, feature_network()(noise(224)), strict=True))
    found = Tail()(as_batch(wanted[STEM].reshape(SHAPES[STEM])), JOINTS)
    for tensor in (JOINTS, SCORE_LOGIT):
        assert found[tensor].detach().numpy().ravel() == pytest.approx(wanted[tensor], abs=0.01)


def test_the_exported_model_computes_what_was_trained():
    torch.manual_seed(0)
    stem, tail = Stem(torch.randn(24), torch.full((24,), 2.0)), Tail()
    for change in tail.changes.values():
        change.data.normal_(0, 0.05)
    wanted = tail(stem(as_batch(noise(112) / 255)), JOINTS)
    joints, score, *_ = CpuNetwork(exported(stem, tail))(noise(112))
    assert 2 * joints == pytest.approx(wanted[JOINTS].detach().numpy().ravel(), abs=0.2)
    assert score.item() == pytest.approx(wanted[SCORE_LOGIT].sigmoid().item(), abs=0.005)


def test_a_seed_gives_one_model_which_is_a_backend(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    Image.fromarray(noise(240)).save(photos / "noise.png")
    outputs = [tmp_path / "one.tflite", tmp_path / "other.tflite"]
    for output in outputs:
        train_student(photos, output, photos=1, stem_steps=2, tuning_steps=1, seed=3, report=lambda *_: None)
    assert outputs[0].read_bytes() == outputs[1].read_bytes()
    assert sorted(tmp_path.iterdir()) == [*outputs, photos]
    [hand] = handspan.Detector(backend=StudentBackend(outputs[0])).detect(noise(240), boxes=[(40, 40, 200, 200)])
    assert np.isfinite(hand.pixels).all()


def test_wrong_inputs_are_named(tmp_path):
    with pytest.raises(HandspanError, match="holds no photos"):
        train_student(tmp_path, tmp_path / "out.tflite", photos=1, stem_steps=1, tuning_steps=1, seed=0, report=print)
    (wrong := tmp_path / "wrong.tflite").write_text("no model")
    with pytest.raises(HandspanError, match=r"wrong\.tflite: is not a LiteRT model"):
        StudentBackend(wrong)
