"""The file that keeps recorded examples until they are taught."""

from collections.abc import Sequence
from pathlib import Path

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError, error_context
from handspan.core.npz import read_versioned, write_arrays

_FORMAT, _VERSION = "handspan recorded examples", 1


def read_drafts(path: Path) -> list[Array]:
    if not path.exists():
        return []
    examples = list(read_versioned(path, _FORMAT, _VERSION, "a file of examples from `handspan live`").values())
    for poses in examples:
        if not (poses.dtype.kind == "f" and poses.ndim in (3, 4) and poses.shape[-2:] == (21, 3) and poses.size):
            raise HandspanError(f"{path}: is damaged (an example is not a sequence of hands)")
    return examples


def write_drafts(path: Path, examples: Sequence[Array]) -> None:
    """With no examples, there is no file."""
    if examples:
        arrays = {f"example{number}": poses for number, poses in enumerate(examples)}
        write_arrays(path, {"format": _FORMAT, "version": _VERSION, **arrays})
    else:
        with error_context(path, "cannot be removed"):
            path.unlink(missing_ok=True)
