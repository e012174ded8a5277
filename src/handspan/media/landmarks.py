"""Landmark files: hands that were tracked earlier, in place of a video."""

from collections.abc import Generator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.hand import Hand, Side
from handspan.core.npz import read_arrays
from handspan.media.stored_tracks import holds_tracks, track_frames

LANDMARK_FPS = 30.0
# A hand at the edge reaches outside the frame, but never this many frames away.
_FARTHEST = 8
_OTHER_SIDE: dict[Side | None, Side | None] = {"left": "right", "right": "left", None: None}


def landmark_frames(path: Path, fps: float | None, size: tuple[int, int]) -> Generator[Frame]:
    """Frames without images. `fps` and `size` serve a file that lacks its own, unlike those of `track`."""
    arrays, fps = read_arrays(path), fps or LANDMARK_FPS
    if holds_tracks(arrays):
        return track_frames(path, arrays, fps, size)
    return pose_frames(_poses(path, arrays, size), fps, size)


def stored_hands(frame: Frame, mirrored: bool) -> list[Hand]:
    """The hands of a frame that is tracked already, for a reader whose own setting is `mirrored`.

    A file that was tracked as a mirror image gives the person's true sides and directions whatever that setting.
    One that was not gives what its video would, had it been tracked with that setting.
    """
    if frame.mirrored in (None, mirrored):
        return frame.hands
    if mirrored:
        return [replace(hand, side=_OTHER_SIDE[hand.side], fit=None) for hand in frame.hands]
    flip, shift = np.array([[-1, 1], [frame.size[0], 0]], np.float32)
    return [replace(hand, pixels=hand.pixels * flip + shift, fit=None) for hand in frame.hands]


def read_landmarks(path: Path, size: tuple[int, int]) -> NDArray[np.float32]:
    """One hand (T, 21, 3) in pixels of a frame of `size`, NaN where there is none.

    The file holds `landmarks` as MediaPipe gives them: x and depth in frame widths, y in frame heights.
    """
    return _poses(path, read_arrays(path), size)


def _poses(path: Path, arrays: dict[str, NDArray[Any]], size: tuple[int, int]) -> NDArray[np.float32]:
    if "landmarks" not in arrays:
        raise HandspanError(f"{path}: has no array named 'landmarks' (found: {', '.join(arrays) or 'none'})")
    stored = arrays["landmarks"]
    if stored.shape[1:] != (21, 3) or not len(stored) or stored.dtype.kind != "f":
        raise HandspanError(f"{path}: 'landmarks' must be floats (frames, 21, 3), not {stored.dtype} {stored.shape}")
    if (np.abs(stored) > _FARTHEST).any():
        raise HandspanError(f"{path}: 'landmarks' must be fractions of the frame, but holds pixels or infinities")
    poses = stored.astype(np.float32) * np.array([size[0], size[1], size[0]], np.float32)
    # Many extractors write zeros for a frame with no hand.
    poses[np.isnan(poses).any(axis=(1, 2)) | (poses == poses[:, :1]).all(axis=(1, 2))] = np.nan
    return poses


def pose_frames(poses: NDArray[np.float32], fps: float, size: tuple[int, int]) -> Generator[Frame]:
    """Frames without images, each with the hand of one row of `poses`."""
    for index, pose in enumerate(poses):
        frame = Frame(None, size, index / fps, index)
        if not np.isnan(pose[0, 0]):
            frame.hands = [Hand(pose[:, :2], pose[:, 2])]
        yield frame
