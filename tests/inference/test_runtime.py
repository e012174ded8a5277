import hashlib

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from support import assert_refused, run, write

from handspan import HandspanError
from handspan.inference import runtime
from handspan.inference.graphs import ModelWriter
from handspan.inference.network_files import PALM
from handspan.training import networks


def test_the_full_palm_network_is_googles_to_the_byte():
    assert hashlib.sha256(PALM.read_bytes()).hexdigest() == networks._SHA256[PALM]


def test_a_network_computes_the_same_without_its_dead_channels():
    random, writer = np.random.default_rng(0), ModelWriter()
    kernels = [random.normal(size=shape) for shape in ((8, 1, 1, 3), (1, 3, 3, 8), (2, 1, 1, 8))]
    kernels[2][..., [1, 6]] = 0
    tensors = [writer.tensor((1, 4, 4, channels)) for channels in (3, 8, 8, 2)]
    for index, channels in enumerate((8, 8, 2)):
        inputs = [tensors[index], writer.halved(kernels[index]), writer.halved(random.normal(size=channels))]
        options = (schema.DepthwiseConv2DOptionsT if index == 1 else schema.Conv2DOptionsT)(strideW=1, strideH=1)
        writer.operator("DEPTHWISE_CONV_2D" if index == 1 else "CONV_2D", inputs, tensors[index + 1], options)
    whole, image = writer.model(tensors[0], tensors[2:]), random.integers(256, size=(4, 4, 3), dtype=np.uint8)
    (_, wanted), (hidden, found) = (
        runtime.CpuNetwork(each)(image) for each in (whole, networks.without_dead_channels(whole))
    )
    assert len(hidden) == 4 * 4 * 6
    np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_only_googles_own_wheel_is_taken(tmp_path):
    assert_refused(run("train", "networks", write(tmp_path / "a.whl", "text"), "-o", tmp_path), "a.whl", "wheel")


def test_without_a_working_gpu_auto_takes_the_cpu_and_gpu_says_so(monkeypatch):
    def broken(*_, **__):
        raise RuntimeError("no adapter")

    monkeypatch.setattr(runtime, "GpuNetwork", broken)
    monkeypatch.setattr(runtime, "_may_have_gpu", lambda: True)
    assert isinstance(runtime.load_network(PALM.read_bytes(), "auto"), runtime.CpuNetwork)
    with pytest.raises(HandspanError, match="gpu: "):
        runtime.load_network(PALM.read_bytes(), "gpu")
