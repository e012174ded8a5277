"""A trained baseline's file: its name, some plain settings and tensors. Loading one runs no code."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from handspan.core.errors import HandspanError, check_version, error_context
from handspan.core.files import replacing

_FORMAT, _VERSION = "handspan baseline", 1


def write_baseline(path: Path, name: str, **content: Any) -> None:
    with replacing(path) as temporary, error_context(path, "cannot be written", RuntimeError):
        torch.save({"format": _FORMAT, "version": _VERSION, "name": name, **content}, temporary)


def _read_checkpoint(path: Path) -> dict[str, Any]:
    """A checkpoint of ours, or any PyTorch state file."""
    with error_context(path, "cannot be read"), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            content = dict(torch.load(file, map_location="cpu", weights_only=True))
        except Exception as error:
            # PyTorch has no one error for a bad file, and its message advises loading unsafely.
            raise HandspanError(f"{path}: is not a PyTorch file that holds only tensors and plain values") from error
    if content.get("format") == _FORMAT:
        check_version(path, content.get("version"), _VERSION)
    return content


@contextmanager
def as_baseline(path: Path, kind: str) -> Iterator[dict[str, Any]]:
    """Give a file's content. A lookup or shape error inside the block is reported as the file not being `kind`."""
    content = _read_checkpoint(path)
    try:
        yield content
    except (LookupError, RuntimeError, TypeError, ValueError, AttributeError) as error:
        named = f" (it says that it is {str(content['name'])[:40]})" if "name" in content else ""
        raise HandspanError(f"{path}: is not {kind}{named}") from error
