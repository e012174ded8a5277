"""Distilling the landmark and palm networks."""

import numpy as np
import pytest
from PIL import Image
from support import photo, shown

import handspan
from handspan.core.errors import HandspanError
from handspan.inference.network_files import LITE_LANDMARK, PALM
from handspan.inference.runtime import CpuNetwork
from handspan.training.students.backend import StudentBackend

torch = pytest.importorskip("torch")

from handspan.training.students import landmark_recipe as recipe  # noqa: E402
from handspan.training.students.compression import compressed, resizing_later  # noqa: E402
from handspan.training.students.landmark_recipe import JOINTS, SCORE_LOGIT, train_student  # noqa: E402
from handspan.training.students.layers import CONV, DEPTHWISE, Layer, as_tensor, read_layers, run, written  # noqa: E402
from handspan.training.students.palm_recipe import BOXES, LOGITS, train_palms  # noqa: E402


def noise(side):
    return np.random.default_rng(0).integers(256, size=(side, side, 3), dtype=np.uint8)


@pytest.mark.parametrize(
    ("path", "side", "outputs"), [(LITE_LANDMARK, 224, [JOINTS, 166]), (PALM, 192, [BOXES, LOGITS])]
)
def test_layers_compute_what_their_model_does_and_are_written_back(path, side, outputs):
    layers, image = resizing_later(read_layers(path.read_bytes())), noise(side)
    tensors, again = run(layers, {0: as_tensor(image[None] / 255)}), CpuNetwork(written(layers, outputs, side))(image)
    for output, rewritten, wanted in zip(outputs, again, CpuNetwork(path.read_bytes())(image), strict=False):
        np.testing.assert_allclose(tensors[output].flatten(), wanted, atol=0.01)
        np.testing.assert_allclose(rewritten, wanted, atol=0.01)


def test_the_exported_model_computes_what_was_trained():
    torch.manual_seed(0)
    records = {str(tensor): 2 * torch.randn(2, *shape).numpy() for tensor, shape in recipe._SHAPES.items()}
    student = recipe.LandmarkStudent(read_layers(LITE_LANDMARK.read_bytes()), records)
    for change in student.tail.changes.values():
        change.data.normal_(0, 0.05)
    wanted = student(as_tensor(noise(112)[None] / 255), [JOINTS, SCORE_LOGIT])
    joints, score, *_ = CpuNetwork(student.exported())(noise(112))
    assert 2 * joints == pytest.approx(wanted[JOINTS].detach().numpy().ravel(), abs=0.2)
    assert score.item() == pytest.approx(wanted[SCORE_LOGIT].sigmoid().item(), abs=0.005)


@pytest.mark.parametrize("stride", [1, 2])
def test_compression_recovers_a_small_kernel_and_a_low_rank(stride):
    torch.manual_seed(0)
    kernel = torch.nn.functional.pad(torch.randn(8, 1, 3, 3), (1, 1, 1, 1))
    matrix = (torch.randn(6, 2) @ torch.randn(2, 8))[..., None, None]
    layers = [
        Layer(DEPTHWISE, [0], 1, [kernel, torch.randn(8)], stride),
        Layer(CONV, [1], 2, [matrix, torch.randn(6)]),
        Layer("LOGISTIC", [2], 3),
    ]
    seen, other = torch.randn(2, 4, 8, 12, 12)
    fitted = compressed(layers, {0: seen}, {0: seen}, torch.ones(4, 1, 12, 12), {2: torch.eye(6)}, bool, lambda _: 2)
    assert [tuple(layer.weights[0].shape) for layer in fitted[:3]] == [(8, 1, 3, 3), (2, 8, 1, 1), (6, 2, 1, 1)]
    np.testing.assert_allclose(run(fitted, {0: other})[2], run(layers, {0: other})[2], atol=0.2)


def test_a_palm_network_is_written_with_its_teachers_outputs(tmp_path):
    Image.fromarray(photo(shown())).save(tmp_path / "hand.png")
    train_palms(tmp_path, output := tmp_path / "a.tflite", photos=1, stem_steps=1, tuning_steps=1, seed=0, report=print)
    boxes, logits = CpuNetwork(output.read_bytes())(noise(192))
    assert (boxes.shape, logits.shape, np.isfinite(logits).all()) == ((2016 * 18,), (2016,), True)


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
