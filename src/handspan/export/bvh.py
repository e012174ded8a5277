"""Hands as BVH, which holds one skeleton at one frame rate."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from handspan.core.arrays import Array
from handspan.core.files import replacing
from handspan.core.skeleton import JOINTS
from handspan.export.takes import Take, Takes
from handspan.model.anatomy import BONES, ENDS, HAND_BONES, PARENTS
from handspan.model.hand_model import default_model
from handspan.model.posture import Posture

# Flexion comes first and abduction, which is never near a right angle, second.
_ORDER = "XZY"
_FRAME_SECONDS, _SHORTEST_FRAME = 1 / 30, 1 / 240


def write_bvh(path: Path, takes: Takes, path_of_other: Callable[[str], Path]) -> None:
    """The side that is seen most goes straight to `path`. With no hand, it holds a skeleton and no frames."""
    sides: dict[str, list[Take]] = {}
    for take in takes.longest_first():
        sides.setdefault(take.side, []).append(take)
    first, *others = sides.values() or [[_no_hand()]]
    times = np.array(takes.times if sides else [])
    _write(path, first, times)
    for other in others:
        with replacing(path_of_other(other[0].side)) as temporary:
            _write(temporary, other, times)


def _no_hand() -> Take:
    return Take("", "right", default_model(), np.zeros(0), Posture.stack([default_model().posture()]))


def _write(path: Path, takes: list[Take], times: Array) -> None:
    rest, model = takes[0].rest(), takes[0].model
    places = dict(zip(JOINTS, model.joints(rest), strict=True)) | dict(zip(BONES, model.pivots(rest), strict=True))
    step, rows = _motion(takes, times) if len(times) else (_FRAME_SECONDS, np.zeros((0, 1)))
    with path.open("w", encoding="ascii") as file:
        print("HIERARCHY", *_joint("wrist", takes[0], places, 0), sep="\n", file=file)
        print("MOTION", f"Frames: {len(rows)}", f"Frame Time: {step:.8f}", sep="\n", file=file)
        np.savetxt(file, rows, "%.5f")


def _joint(bone: str, take: Take, places: dict[str, Array], depth: int) -> Iterator[str]:
    def offset(name: str, parent: str) -> str:
        return "OFFSET {:.6f} {:.6f} {:.6f}".format(*places[name] - places[parent])

    parent, rotations = BONES[PARENTS[BONES.index(bone)]] if depth else bone, " ".join(f"{a}rotation" for a in _ORDER)
    lines = [
        offset(bone, parent),
        f"CHANNELS 3 {rotations}" if depth else f"CHANNELS 6 Xposition Yposition Zposition {rotations}",
    ]
    children = [child for child in HAND_BONES[1:] if BONES[PARENTS[BONES.index(child)]] == bone]
    lines += [line for child in children for line in _joint(child, take, places, depth + 1)]
    lines += [] if children else ["End Site", "{", f"\t{offset(ENDS[bone], bone)}", "}"]
    yield from (f"{'JOINT' if depth else 'ROOT'} {take.bone_name(bone)}", "{", *(f"\t{line}" for line in lines), "}")


def _motion(takes: list[Take], times: Array) -> tuple[float, Array]:
    """The frame time, and a row for each frame: the latest pose seen by then, of the longest take that has one."""
    places, rotations = (np.concatenate(part) for part in zip(*(take.motion() for take in takes), strict=True))
    frames, rows = np.unique(np.concatenate([take.frames for take in takes]), return_index=True)
    step = max(_SHORTEST_FRAME, (times[-1] - times[0]) / (len(times) - 1)) if len(times) > 1 else _FRAME_SECONDS
    clock = times[0] + step * (0.5 + np.arange(round((times[-1] - times[0]) / step) + 1))
    rows = rows[np.maximum(np.searchsorted(times[frames], clock) - 1, 0)]
    # At gimbal lock, SciPy's answer is still the same rotation.
    with warnings.catch_warnings(action="ignore"):
        angles = Rotation.from_matrix(
            rotations[rows][:, list(map(BONES.index, HAND_BONES))].reshape(-1, 3, 3)
        ).as_euler(_ORDER)
    return step, np.column_stack([places[rows], np.degrees(np.unwrap(angles.reshape(len(rows), -1), axis=0))])
