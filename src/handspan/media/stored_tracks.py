"""Reading back the `.npz` that `track` and `depth` write, with its times, frame size, ids, sides and every hand."""

from collections.abc import Generator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError, check_version
from handspan.core.frame import Frame
from handspan.core.hand import MEMORY_SECONDS, Hand
from handspan.core.settings import MAX_HANDS, MAX_PIXELS

VERSION = 1
Arrays = dict[str, NDArray[Any]]
# Each array's kinds of number, and its shape after the first axis.
_OF_FRAMES = {"time": ("f", ()), "source": ("U", ()), "landmarks": ("f", (21, 3)), "image_size": ("iu", (2,))}
_OF_HANDS = {
    **{"row": ("iu", ()), "id": ("iu", ()), "side": ("U", ()), "score": ("f", ()), "intrinsics": ("f", (4,))},
    **{"pixels": ("f", (21, 2)), "joints": ("f", (21, 3)), "relative_depth": ("f", (21,)), "visibility": ("f", (21,))},
}
# Release 0.4 did not write these.
_OPTIONAL = {"image_size", "relative_depth", "visibility"}
_MAX_SECONDS = 10**8


def holds_tracks(arrays: Arrays) -> bool:
    return "angle_names" in arrays and "version" in arrays


def track_frames(path: Path, arrays: Arrays, fps: float, size: tuple[int, int]) -> Generator[Frame]:
    """`fps` times a file of unrelated photos, and `size` serves one that does not show its own."""
    check_version(path, arrays["version"], VERSION)
    _check(path, arrays)
    if "image_size" not in arrays:
        arrays["image_size"] = _inferred_sizes(arrays, size)
    if "relative_depth" not in arrays:
        arrays["relative_depth"] = _inferred_depths(arrays)
    sizes = arrays["image_size"].astype(float)
    if not ((sizes >= 1).all() and (sizes.prod(axis=1) <= MAX_PIXELS).all()):
        raise HandspanError(f"{path}: 'image_size' must be positive and at most {MAX_PIXELS:,} pixels")
    if not all((abs(arrays[name]) < MAX_PIXELS).all() for name in ("pixels", "relative_depth")):
        raise HandspanError(f"{path}: a hand's joints hold NaN or infinity")
    return _frames(arrays, *_joined(arrays, fps))


def _check(path: Path, arrays: Arrays) -> None:
    for layout in _OF_FRAMES, _OF_HANDS:
        count = np.shape(arrays.get(next(iter(layout)), ()))[:1]
        for name, (kinds, shape) in layout.items():
            if name not in arrays and name not in _OPTIONAL:
                raise HandspanError(f"{path}: has no array named {name!r}, which `handspan track` writes")
            if name in arrays and (
                arrays[name].dtype.kind not in kinds or arrays[name].shape != count + shape or not count
            ):
                raise HandspanError(f"{path}: {name!r} is {arrays[name].dtype} {arrays[name].shape}, unlike the rest")
    rows, times = arrays["row"].astype(int), arrays["time"]
    if not len(times) or not (abs(times) < _MAX_SECONDS).all():
        raise HandspanError(f"{path}: 'time' must hold each frame's seconds")
    if (np.diff(rows, prepend=0, append=len(times) - 1) < 0).any() or np.bincount(rows).max(initial=0) > MAX_HANDS:
        raise HandspanError(f"{path}: 'row' must give the hands' frames in order, with at most {MAX_HANDS} in each")


def _joined(arrays: Arrays, fps: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """Each frame's time and each hand's id. Several sources follow one another, too far apart to share a gesture."""
    times, ids = arrays["time"].astype(float), arrays["id"].astype(int)
    steps = np.diff(times)
    starts = (arrays["source"][1:] != arrays["source"][:-1]) | (steps <= 0) & (times[1:] == 0) | (steps < 0)
    if len(starts) and starts.all():
        return np.arange(len(times)) / fps, ids
    delays = np.cumsum([0, *np.where(starts, MEMORY_SECONDS + 1 - steps, 0)])
    return times + delays, ids + np.cumsum([0, *starts])[arrays["row"]] * (ids.max(initial=0) + 1)


def _frames(arrays: Arrays, times: NDArray[Any], ids: NDArray[Any]) -> Generator[Frame]:
    firsts = np.searchsorted(arrays["row"], np.arange(len(times) + 1))
    # A mirror image's camera has a negative focal length.
    mirrored = bool((arrays["intrinsics"][:, 0] < 0).any())
    for index, (width, height) in enumerate(arrays["image_size"].tolist()):
        frame = Frame(None, (width, height), float(times[index]), index)
        frame.mirrored = mirrored
        frame.hands = [_hand(arrays, at, int(ids[at])) for at in range(firsts[index], firsts[index + 1])]
        yield frame


def _hand(arrays: Arrays, at: int, id: int) -> Hand:
    side, score = arrays["side"][at], float(arrays["score"][at])
    visibility = arrays["visibility"][at].astype(np.float32) if "visibility" in arrays else np.array(np.nan)
    return Hand(
        arrays["pixels"][at].astype(np.float32),
        arrays["relative_depth"][at].astype(np.float32),
        id,
        "left" if side == "left" else "right" if side == "right" else None,
        None if np.isnan(score) else score,
        image_size=tuple(arrays["image_size"][arrays["row"][at]].tolist()),
        visibility=None if np.isnan(visibility).any() else visibility,
    )


def _inferred_sizes(arrays: Arrays, otherwise: tuple[int, int]) -> NDArray[Any]:
    """There, `landmarks` has each frame's first hand in fractions of the frame, and `pixels` has it in pixels."""
    rows, firsts = np.unique(arrays["row"], return_index=True)
    if not len(rows):
        return np.tile(otherwise, (len(arrays["time"]), 1))
    with np.errstate(all="ignore"):
        sizes = abs(arrays["pixels"][firsts]).sum(axis=1) / abs(arrays["landmarks"][rows, :, :2]).sum(axis=1)
        nearest = np.searchsorted(rows, np.arange(len(arrays["time"]))).clip(max=len(rows) - 1)
        return np.rint(sizes).astype(int)[nearest]


def _inferred_depths(arrays: Arrays) -> NDArray[Any]:
    """As measured for a frame's first hand, and from the fitted joints for the others."""
    rows, firsts = np.unique(arrays["row"], return_index=True)
    with np.errstate(all="ignore"):
        distances = arrays["joints"][..., 2]
        depths = abs(arrays["intrinsics"][:, :1]) * (distances - distances[:, :1]) / distances.mean(1, keepdims=True)
        measured = arrays["landmarks"][rows, :, 2] * arrays["image_size"][rows, :1]
        # The landmark network's depths are flatter than the fit's, and the recogniser expects the network's.
        depths *= np.linalg.norm(measured) / np.linalg.norm(depths[firsts])
        depths[firsts] = measured
    return depths
