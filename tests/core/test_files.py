import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from handspan import HandspanError
from handspan.core import npz
from handspan.core.files import check_writable, locked, replacing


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
        npz.read_arrays(tmp_path / "a.npz")


def test_an_archive_that_expands_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(npz, "MAX_ARCHIVE_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("landmarks.npy", bytes(2**21))
    with pytest.raises(HandspanError, match="limit of 1 MiB"):
        npz.read_arrays(tmp_path / "a.npz")


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_mode_and_is_never_more_open(tmp_path, mode):
    path = tmp_path / "out.txt"
    path.write_text("old")
    path.chmod(mode)
    with replacing(path) as temporary:
        temporary.write_text("new")
        assert not temporary.stat().st_mode & 0o077 & ~mode
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)


def test_checking_a_place_leaves_nothing_there(tmp_path):
    check_writable(tmp_path / "out.txt")
    assert not list(tmp_path.iterdir())
    with pytest.raises(HandspanError, match="folder does not exist"):
        check_writable(tmp_path / "missing/out.txt")


def test_changes_under_the_lock_are_all_kept(tmp_path):
    path, link = tmp_path / "list.txt", tmp_path / "link.txt"
    path.write_text("")
    link.symlink_to(path)

    def append(name, letter):
        with locked(name), replacing(name) as temporary:
            text = name.read_text()
            time.sleep(0.02)
            temporary.write_text(text + letter)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(append, [path, link] * 2, "abcd"))
    assert sorted(path.read_text()) == list("abcd")
