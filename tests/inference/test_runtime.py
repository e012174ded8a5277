import hashlib

import pytest
from support import assert_refused, run, write

from handspan import HandspanError
from handspan.inference import runtime
from handspan.inference.network_files import PALM, read_network
from handspan.training import networks


def test_the_shipped_networks_are_googles_to_the_byte():
    assert {path: hashlib.sha256(read_network(path)).hexdigest() for path in networks._SHA256} == networks._SHA256


def test_only_googles_own_wheel_is_taken(tmp_path):
    assert_refused(run("train", "networks", write(tmp_path / "a.whl", "text"), "-o", tmp_path), "a.whl", "wheel")


def test_without_a_working_gpu_auto_takes_the_cpu_and_gpu_says_so(monkeypatch):
    def broken(*_, **__):
        raise RuntimeError("no adapter")

    monkeypatch.setattr(runtime, "GpuNetwork", broken)
    monkeypatch.setattr(runtime, "_may_have_gpu", lambda: True)
    assert isinstance(runtime.load_network(read_network(PALM), "auto"), runtime.CpuNetwork)
    with pytest.raises(HandspanError, match="gpu: "):
        runtime.load_network(read_network(PALM), "gpu")
