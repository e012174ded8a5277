"""Which existing files an output may replace."""

import os
import zipfile
from contextlib import suppress
from pathlib import Path

from handspan.core.errors import HandspanError
from handspan.core.files import is_signed
from handspan.media.depth_files import SUFFIXES as DEPTH_SUFFIXES
from handspan.media.depth_source import RECORDING_SUFFIXES
from handspan.media.images import IMAGE_SUFFIXES
from handspan.media.video_suffixes import VIDEO_SUFFIXES

_KINDS = {
    **dict.fromkeys([*DEPTH_SUFFIXES, *RECORDING_SUFFIXES], "a depth file"),
    **dict.fromkeys(IMAGE_SUFFIXES, "an image"),
    **dict.fromkeys(VIDEO_SUFFIXES, "a video"),
}


def check_replaceable(path: Path, can_force: bool = True) -> None:
    """Refuse a video, image, depth or landmark file that handspan did not write: it may be the only copy."""
    if (kind := _recording_kind(path)) and not is_signed(path):
        advice = "choose another name" + ", or replace it with --force" * can_force
        raise HandspanError(f"{path}: is {kind} that handspan did not write; {advice}")


def _recording_kind(path: Path) -> str | None:
    with suppress(OSError, ValueError, zipfile.BadZipFile, NotImplementedError):
        if not path.is_file() or not path.stat().st_size:
            return None
        # An output that is a link replaces the file at its other end.
        suffixes = [path.suffix.lower(), Path(os.path.realpath(path)).suffix.lower()]
        if kind := next(filter(None, map(_KINDS.get, suffixes)), None):
            return kind
        with zipfile.ZipFile(path) as archive:
            names = set(archive.namelist())
        # Before there was a signature, `track` was alone in writing `angle_names`.
        if "landmarks.npy" in names and "angle_names.npy" not in names:
            return "a landmark file"
    return None
