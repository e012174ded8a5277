import functools
import hashlib
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import puppet
import pytest

from handspan import HandspanError
from handspan.inference import runtime, store
from handspan.tracking.pyramid import ImagePyramid
from handspan.tracking.region import Region


@pytest.fixture
def wheel(tmp_path, monkeypatch):
    """A stand-in wheel on a package index on loopback, and an empty cache."""
    path = tmp_path / "index/mediapipe/mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl"
    path.parent.mkdir(parents=True)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"mediapipe/modules/{store.PALM}", b"palm")
    monkeypatch.setattr(store, "_SHA256", {store.PALM: hashlib.sha256(b"palm").hexdigest()})
    monkeypatch.setattr(store, "_WHEEL_SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    monkeypatch.setattr(store.platformdirs, "user_cache_path", lambda name: tmp_path / "cache")
    monkeypatch.delenv("HANDSPAN_MODELS", raising=False)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield path
        server.shutdown()


def test_downloads_once_and_mends_a_damaged_cache(wheel):
    assert store.network_bytes(store.PALM) == b"palm"
    (store.models_folder() / store.PALM).write_bytes(b"pal")
    assert store.network_bytes(store.PALM) == b"palm"
    wheel.unlink()
    assert store.network_bytes(store.PALM) == b"palm"


def test_first_runs_may_share_one_cache(wheel):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(store.network_bytes, [store.PALM] * 4)) == [b"palm"] * 4
    assert [path.name for path in store.models_folder().iterdir()] == [store.PALM]


@pytest.mark.parametrize("spoil", [lambda path: path.unlink(), lambda path: path.write_bytes(b"tampered")])
def test_a_failed_download_says_so_and_keeps_nothing(wheel, spoil):
    spoil(wheel)
    with pytest.raises(HandspanError, match=r"could not be downloaded.*HANDSPAN_MODELS"):
        store.network_bytes(store.PALM)
    assert not list(store.models_folder().iterdir())


def test_a_named_folder_is_never_filled_unasked(wheel, tmp_path, monkeypatch):
    monkeypatch.setenv("HANDSPAN_MODELS", str(tmp_path / "offline"))
    with pytest.raises(HandspanError, match="handspan models"):
        store.network_bytes(store.PALM)
    store.fetch(tmp_path / "offline")
    assert store.network_bytes(store.PALM) == b"palm"


def test_the_8_bit_network_agrees_with_the_original():
    pose = puppet.perform(puppet.POINT_TWO)[20]
    crop = ImagePyramid(puppet.draw(pose)).crop(Region.around_joints(pose[:, :2]), 224)
    original = runtime.CpuNetwork(store.network_bytes(store.LANDMARK))(crop)
    assert np.abs(runtime.hand_networks("cpu")[1](crop)[0] - original[0]).mean() < 1.5


def test_without_a_working_gpu_auto_takes_the_cpu_and_gpu_says_so(monkeypatch):
    def broken(*_):
        raise RuntimeError("no adapter")

    monkeypatch.setattr(runtime, "GpuNetwork", broken)
    monkeypatch.setattr(runtime, "_may_have_gpu", lambda: True)
    assert all(isinstance(network, runtime.CpuNetwork) for network in runtime.hand_networks("auto"))
    with pytest.raises(HandspanError, match="gpu: "):
        runtime.hand_networks("gpu")
