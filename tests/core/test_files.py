import zipfile

import numpy as np
import pytest

from handspan import HandspanError
from handspan.core import arrays
from handspan.core.files import replacing


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["missing/out.txt", "."])
def test_an_unwritable_place_is_named(tmp_path, name):
    with pytest.raises(HandspanError, match="cannot be written"), replacing(tmp_path / name):
        pass


def test_pickles_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", landmarks=np.array([{}], object))
    with pytest.raises(HandspanError, match=r"a\.npz: cannot be read"):
        arrays.read_arrays(tmp_path / "a.npz")


def test_an_archive_that_expands_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "MAX_ARCHIVE_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("landmarks.npy", bytes(2**21))
    with pytest.raises(HandspanError, match="limit of 1 MiB"):
        arrays.read_arrays(tmp_path / "a.npz")
