"""Landmark files: one hand's track in place of a video."""

from collections.abc import Generator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError
from handspan.core.frame import Frame
from handspan.core.hand import Hand
from handspan.core.npz import read_arrays

# A hand at the edge reaches outside the frame, but never this many frames away.
_FARTHEST = 8


def read_landmarks(path: Path, size: tuple[int, int]) -> NDArray[np.float32]:
    """(T, 21, 3) in pixels of a frame of `size`, NaN where there is no hand.

    The file holds `landmarks` as MediaPipe gives them: x and depth in frame widths, y in frame heights.
    """
    arrays = read_arrays(path)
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
    """Frames without pictures, each with the hand of one row of `poses`."""
    for index, pose in enumerate(poses):
        frame = Frame(None, size, index / fps, index)
        if not np.isnan(pose[0, 0]):
            frame.hands = [Hand(pose[:, :2], pose[:, 2])]
        yield frame
