"""`.npz` files, which anyone may have written."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError, check_version, error_context
from handspan.core.files import SIGNATURE, replacing

MAX_ARCHIVE_BYTES = 2**30
# NumPy parses a header as a Python literal, and lets the parser's errors through.
NPY_FAULTS = (ValueError, EOFError, MemoryError, RuntimeError, OverflowError, TypeError, SyntaxError, TokenError)


def write_arrays(path: Path, arrays: Mapping[str, Any], compress: bool = True, signed: bool = False) -> None:
    """`signed` puts handspan's signature into the archive's comment, which NumPy ignores."""
    with replacing(path) as temporary:
        with temporary.open("wb") as file:
            (np.savez_compressed if compress else np.savez)(file, **arrays)
        if signed:
            with zipfile.ZipFile(temporary, "a") as archive:
                archive.comment = SIGNATURE.encode()


def read_versioned(
    path: Path, format: str, version: int, kind: str, oldest: int | None = None
) -> dict[str, NDArray[Any]]:
    """The other arrays of a file whose `format` and `version` are these. `kind` tells a user what it should be.

    With `oldest`, every version from that one on is accepted too.
    """
    arrays = read_arrays(path)
    if str(arrays.pop("format", None)) != format:
        raise HandspanError(f"{path}: is not {kind}")
    check_version(path, arrays.pop("version", None), version, oldest)
    return arrays


def read_arrays(path: Path) -> dict[str, NDArray[Any]]:
    """Every array in an `.npz` file, by name. Pickled objects are refused, so no code runs."""
    faults = (*NPY_FAULTS, zipfile.BadZipFile, zlib.error)
    with error_context(path, "cannot be read as a NumPy .npz file", *faults), zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_ARCHIVE_BYTES:
            raise HandspanError(f"{path}: unpacks to more than the limit of {MAX_ARCHIVE_BYTES // 2**20} MiB")
        return {
            name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
            for name in archive.namelist()
        }
