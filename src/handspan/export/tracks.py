"""Tracked hands, in the format that a file's suffix picks."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from handspan.core.errors import HandspanError
from handspan.core.files import SIGNATURE, check_writable, numbering, replacing
from handspan.core.frame import Frame
from handspan.core.hand import Hand
from handspan.core.npz import write_arrays
from handspan.core.rotations import quaternions
from handspan.core.skeleton import JOINTS
from handspan.core.vocabulary import POSES
from handspan.export import records
from handspan.export.takes import Takes
from handspan.media.stored_tracks import VERSION
from handspan.model.anatomy import HAND_ANGLES, HAND_BONES

MESH_SUFFIXES = (".obj", ".ply")
ANIMATION_SUFFIXES = (".glb", ".gltf", ".bvh")
AddFrame = Callable[[str, Frame], object]
"""Takes a source's name and its next frame."""
_COLUMNS = [
    *("source", "frame", "time", "id", "side", "score", "hand_size", "assumed"),
    *(f"{joint}_{axis}" for axes in ("xyz", "uv") for joint in JOINTS for axis in axes),
    *HAND_ANGLES,
    *(f"{bone}_q{axis}" for bone in HAND_BONES for axis in "xyzw"),
    "version",
]
# These come last so that the earlier columns stay where release 0.4 had them.
_LATER_COLUMNS = ["pose", "pinch", *(f"{joint}_visibility" for joint in JOINTS)]
_HAND_ARRAYS = {
    **{"row": "i8", "id": "i8", "side": "U5", "score": "f4", "hand_size": "f4", "assumed": "U20", "intrinsics": "4f4"},
    **{"pixels": "(21,2)f4", "relative_depth": "21f4", "joints": "(21,3)f4", "visibility": "21f4"},
    **{"pose": f"U{max(map(len, POSES))}", "pinch": "f4"},
    **{"angles": f"{len(HAND_ANGLES)}f4", "rotations": f"({len(HAND_BONES)},4)f4"},
}
_HAND_ROW = np.dtype(list(_HAND_ARRAYS.items()))


def frame_record(source: str, frame: Frame) -> dict[str, Any]:
    hands = list(map(_hand_record, frame.hands))
    return {"source": source, "frame": frame.index, "time": round(frame.time, 4), "hands": hands, "version": VERSION}


def _hand_record(hand: Hand) -> dict[str, Any]:
    assert hand.fit
    angles, rotations, camera = hand.angles, hand.rotations, hand.fit.camera
    return {
        "id": hand.id,
        "side": hand.side,
        "score": hand.score and round(hand.score, 4),
        "pixels": hand.pixels.astype(float).round(2).tolist(),
        "joints": hand.joints.round(5).tolist(),
        "visibility": None if hand.visibility is None else hand.visibility.astype(float).round(3).tolist(),
        "pose": hand.pose,
        "pinch": round(hand.pinch, 3),
        "angles": dict(zip(angles, np.round(list(angles.values()), 4).tolist(), strict=True)),
        "rotations": dict(
            zip(rotations, quaternions(np.array(list(rotations.values()))).round(5).tolist(), strict=True)
        ),
        "hand_size": round(hand.fit.size, 5),
        "intrinsics": [round(value, 3) for value in camera.values],
        "assumed": hand.assumed,
    }


def writing_tracks(
    path: Path, *, sources: int, one_frame: bool, forearm: bool, raw: bool = False
) -> AbstractContextManager[AddFrame]:
    """Give a function that adds a frame to `path`. Meshes go to numbered files, unless there is only `one_frame`.

    Animations are cleaned unless `raw`.
    """
    suffix = path.suffix.lower()
    if suffix in records.SUFFIXES:
        return _as_records(path)
    if suffix in MESH_SUFFIXES:
        return _as_meshes(path, one_frame, forearm)
    if suffix == ".npz":
        return _as_arrays(path)
    if suffix not in ANIMATION_SUFFIXES:
        formats = ", ".join([*records.SUFFIXES, ".npz", *MESH_SUFFIXES, *ANIMATION_SUFFIXES])
        raise HandspanError(f"{path}: the suffix picks the format, and must be one of {formats}")
    if sources > 1:
        raise HandspanError(f"{path}: an animation shows one source, and {sources} were given; --fps joins images")
    return _as_animation(path, forearm, raw)


def other_side_file(path: Path, side: str) -> Path:
    """Where a BVH's second hand goes."""
    return path.with_stem(f"{path.stem}-{side}")


@contextmanager
def _as_records(path: Path) -> Iterator[AddFrame]:
    with records.writing_table(path, _COLUMNS + _LATER_COLUMNS) as add:

        def add_rows(source: str, frame: Frame) -> None:
            """A row a hand, or an empty one for a frame with none."""
            record = frame_record(source, frame)
            shared = {name: value for name, value in record.items() if name != "hands"}
            for hand in record["hands"]:
                values = [*(hand[name] for name in ("id", "side", "score", "hand_size")), " ".join(hand["assumed"])]
                values += [value for name in ("joints", "pixels") for point in hand[name] for value in point]
                values += [*hand["angles"].values(), *(value for each in hand["rotations"].values() for value in each)]
                row = shared | dict(zip(_COLUMNS[3:-1], values, strict=True))
                later = [hand["pose"], hand["pinch"], *(hand["visibility"] or ())]
                add(row | dict(zip(_LATER_COLUMNS, later, strict=False)))
            if not record["hands"]:
                add(shared)

        yield add_rows if path.suffix.lower() == ".csv" else lambda source, frame: add(frame_record(source, frame))


@contextmanager
def _as_arrays(path: Path) -> Iterator[AddFrame]:
    from handspan.export.landmarks import active_points, landmarks_only

    sources, takes, hands = list[str](), list[list[Frame]](), []

    def add(source: str, frame: Frame) -> None:
        for hand in frame.hands:
            record = _hand_record(hand)
            record |= {"pixels": hand.pixels, "relative_depth": hand.relative_depth}
            record |= {name: list(record[name].values()) for name in ("angles", "rotations")}
            record |= {name: record[name] or "" for name in ("side", "pose")}
            record |= {"row": len(sources), "assumed": " ".join(record["assumed"])}
            hands.append(np.array(tuple(record[name] for name in _HAND_ARRAYS), _HAND_ROW))
        if sources[-1:] != [source] or frame.time < takes[-1][-1].time:
            takes.append([])
        sources.append(source)
        takes[-1].append(landmarks_only(frame))

    check_writable(path)
    yield add
    table, frames = np.array(hands, _HAND_ROW), [frame for take in takes for frame in take]
    sizes = np.array([frame.size for frame in frames], int).reshape(-1, 2)
    points = np.concatenate([active_points(take) for take in takes or [[]]])
    arrays: dict[str, Any] = {"version": VERSION, "angle_names": HAND_ANGLES, "bone_names": HAND_BONES}
    arrays |= {"source": sources, "frame": [frame.index for frame in frames], "time": [frame.time for frame in frames]}
    arrays |= {"image_size": sizes, "landmarks": (points / sizes[:, None, [0, 1, 0]]).astype(np.float32)}
    write_arrays(path, arrays | {name: table[name] for name in _HAND_ARRAYS}, signed=True)


@contextmanager
def _as_meshes(path: Path, one_frame: bool, forearm: bool) -> Iterator[AddFrame]:
    import trimesh

    def add(source: str, frame: Frame) -> None:
        meshes = [trimesh.Trimesh(*hand.mesh(forearm=forearm), process=False) for hand in frame.hands]
        content = trimesh.util.concatenate(meshes).export(None, path.suffix[1:].lower())
        with replacing(next(paths)) as temporary:
            if isinstance(content, str):
                temporary.write_text(f"# {SIGNATURE}\n{content}", encoding="utf-8")
            else:
                temporary.write_bytes(content.replace(b"\nelement", f"\ncomment {SIGNATURE}\nelement".encode(), 1))

    with numbering(path, one_frame) as paths:
        yield add


@contextmanager
def _as_animation(path: Path, forearm: bool, raw: bool) -> Iterator[AddFrame]:
    from handspan.export.bvh import write_bvh
    from handspan.export.gltf import gltf_bytes

    takes = Takes(raw)
    with replacing(path) as temporary:
        yield lambda source, frame: takes.add(frame)
        if path.suffix.lower() == ".bvh":
            write_bvh(temporary, takes, partial(other_side_file, path))
        else:
            temporary.write_bytes(gltf_bytes(takes, forearm, binary=path.suffix.lower() == ".glb"))
