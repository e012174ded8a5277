"""Cleaning one hand's motion with the whole recording to look at: outliers, gaps and jitter."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from handspan.core.arrays import Array, lengths
from handspan.core.rotations import nearest_rotation
from handspan.model.anatomy import HIGHEST, LOWEST
from handspan.model.posture import Posture

_BRIDGE_SECONDS, _BLIP_SECONDS = 0.6, 0.15
# Half-widths of the windows. Distance comes from apparent size, and is much the noisiest.
_MEDIAN_SECONDS, _SMOOTH_SECONDS, _DISTANCE_SECONDS = 0.1, 0.12, 0.35
# The columns of a row, and how far from its neighbours' median each part may be: a hand's length, and about 40 degrees.
_POSITION, _ROTATION, _ANGLES = slice(3), slice(3, 12), slice(12, None)
_ROTATION_OUTLIER = 1.0


def cleaned(frames: Array, postures: Posture, times: Array) -> tuple[Array, Posture]:
    """The frames in which the hand should show, and its postures there. `times` are those of every frame."""
    rows = np.column_stack([postures.position, postures.rotation.reshape(-1, 9), postures.angles])
    stretches = np.split(np.arange(len(frames)), 1 + np.flatnonzero(np.diff(times[frames]) > _bridge(times)))
    lasting = [each for each in stretches if np.ptp(times[frames[each]]) >= _BLIP_SECONDS] or stretches
    shown = [np.arange(frames[each[0]], frames[each[-1]] + 1) for each in lasting]
    size = float(postures.size[-1])
    rows = np.concatenate(
        [
            _stretch(rows[each], times[frames[each]], times[span], size)
            for each, span in zip(lasting, shown, strict=True)
        ]
    )
    last = postures[np.full(len(rows), -1)]
    rotations, angles = nearest_rotation(rows[:, _ROTATION].reshape(-1, 3, 3)), rows[:, _ANGLES].clip(LOWEST, HIGHEST)
    return np.concatenate(shown), Posture(rotations, rows[:, _POSITION], angles, last.shape, last.size, last.left)


def _bridge(times: Array) -> float:
    return max(_BRIDGE_SECONDS, 1.5 * float(np.median(np.diff(times)))) if len(times) > 1 else _BRIDGE_SECONDS


def _stretch(rows: Array, measured: Array, times: Array, size: float) -> Array:
    """`rows` at the `measured` times, as smooth rows at all `times`."""
    if len(times) < 2:
        return rows
    step = float(np.median(np.diff(times)))
    reach = round(_MEDIAN_SECONDS / step)
    apart = rows - np.median(_windows(rows, reach, "edge"), axis=-1)
    # A hand that is misread is usually still in the right place, so the two are judged apart.
    placed, posed = lengths(apart[:, _POSITION]) < size, lengths(apart[:, _ROTATION]) < _ROTATION_OUTLIER
    kept = [placed] * 3 + [posed] * (rows.shape[1] - 3)
    kept = [usual if usual.any() else ~usual for usual in kept]
    rows = np.column_stack(
        [np.interp(times, measured[usual], column[usual]) for column, usual in zip(rows.T, kept, strict=True)]
    )
    distance = _smoothed(rows[:, 2:3], round(_DISTANCE_SECONDS / step))
    rows[:, _POSITION] /= rows[:, 2:3].copy()
    rows = _smoothed(rows, round(_SMOOTH_SECONDS / step))
    rows[:, _POSITION] *= distance
    return rows


def _smoothed(rows: Array, reach: int) -> Array:
    """A Savitzky-Golay filter, which has no lag and keeps the peaks of quick movements."""
    return _windows(rows, reach, "odd") @ np.linalg.pinv(np.vander(np.arange(-reach, reach + 1), 3))[-1]


def _windows(rows: Array, reach: int, ends: str) -> Array:
    """(T, columns, 2 reach + 1). Past the ends, the last row is held ("edge") or its trend goes on ("odd")."""
    widths = ((reach, reach), (0, 0))
    padded = np.pad(rows, widths, "edge") if ends == "edge" else np.pad(rows, widths, "reflect", reflect_type="odd")
    return sliding_window_view(padded, 2 * reach + 1, axis=0)
