"""FreiHAND's layout, and its `pred.json`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, error_context
from handspan.core.geometry import Points
from handspan.core.pose import Pose
from handspan.core.skeletons import FREIHAND
from handspan.datasets.samples import Lazy, Sample, find_files

MAX_JSON_BYTES = 2**32
_POINTS = msgspec.json.Decoder(list[tuple[float, float, float]] | None)


@dataclass(frozen=True, eq=False)
class Annotations:
    """Keypoints (N, 21, 3) and, if there are any, N point clouds, which are parsed when asked for."""

    joints: Points
    meshes: Sequence[Points] | None


def joints_file(path: Path, split: str = "evaluation") -> Path:
    """The keypoint file that `path`, a folder or that file, stands for."""
    return find_files(path, f"{split}_xyz.json")[0] if path.is_dir() else path


def read_truth(path: Path, split: str = "evaluation") -> Annotations:
    """`<split>_xyz.json`, or its folder, with the `<split>_verts.json` beside it if there is one."""
    joints = joints_file(path, split)
    meshes = joints.with_name(joints.name.replace("xyz", "verts"))
    return Annotations(
        _keypoints(joints, _entries(joints)),
        _clouds(meshes, _entries(meshes)) if meshes != joints and meshes.exists() else None,
    )


def read_predictions(path: Path) -> Annotations:
    """`[xyz_list, verts_list]`; the second may be empty, or hold empty meshes."""
    joints, meshes = _decode(path, tuple[list[msgspec.Raw], list[msgspec.Raw] | None], "[xyz_list, verts_list]")
    return Annotations(_keypoints(path, joints), _clouds(path, meshes or []))


def samples(folder: Path, split: str = "evaluation") -> Sequence[Sample]:
    """Every image. The training set's four versions of a sample share its labels."""
    images = find_files(folder, f"{split}/rgb/*.jpg")
    intrinsics, bones = (
        _entries(folder / f"{split}_K.json"),
        _decode(folder / f"{split}_scale.json", list[float], "a list of lengths"),
    )
    truth = cache(lambda: read_truth(folder, split) if (folder / f"{split}_xyz.json").exists() else None)

    def sample(index: int) -> Sample:
        image, labels = images[index], truth()
        with error_context(
            image,
            f"has no entry in {split}_K.json, _scale.json or the labels",
            ValueError,
            LookupError,
            ArithmeticError,
        ):
            number = int(image.stem) % len(intrinsics) if split == "training" else int(image.stem)
            (fx, _, cx), (_, fy, cy), _ = _points(intrinsics[number]).tolist()
            mesh = labels.meshes[number] if labels and labels.meshes else None
            hands = [Pose(FREIHAND, labels.joints[number], vertices=mesh)] if labels else None
            return Sample(
                image.stem, split, Camera(fx, fy, cx, cy, crop=True), hands, image, reference_bone=bones[number]
            )

    return Lazy(sample, range(len(images)))


def _decode(path: Path, kind: Any, form: str) -> Any:
    with error_context(path, f"is not {form} in JSON", msgspec.DecodeError, RecursionError):
        if path.stat().st_size > MAX_JSON_BYTES:
            raise HandspanError(f"{path}: is over the limit of {MAX_JSON_BYTES // 2**30} GiB")
        content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        try:
            return msgspec.json.decode(content, type=kind)
        except msgspec.DecodeError:
            # Python's own JSON writer lets these through.
            for word in ("NaN", "Infinity"):
                if (place := content.find(word.encode())) >= 0:
                    raise HandspanError(f"{path}: holds {word} at byte {place}") from None
            raise


def _entries(path: Path) -> list[msgspec.Raw]:
    return _decode(path, list[msgspec.Raw], "a list with an entry for each sample")


def _points(entry: msgspec.Raw) -> Points:
    return np.fromiter(chain.from_iterable(_POINTS.decode(entry) or ()), float).reshape(-1, 3)


def _sample_points(path: Path, entries: list[msgspec.Raw], index: int) -> Points:
    with error_context(path, f"sample {index} is not a list of points [x, y, z]", msgspec.DecodeError):
        return _points(entries[index])


def _keypoints(path: Path, entries: list[msgspec.Raw]) -> Points:
    joints = [_sample_points(path, entries, index) for index in range(len(entries))]
    for index, points in enumerate(joints):
        if len(points) != len(FREIHAND.joints):
            raise HandspanError(f"{path}: sample {index} has {len(points)} joints, and needs {len(FREIHAND.joints)}")
    return np.reshape(joints, (-1, len(FREIHAND.joints), 3))


def _clouds(path: Path, entries: list[msgspec.Raw]) -> Sequence[Points] | None:
    clouds = Lazy(lambda index: _sample_points(path, entries, index), range(len(entries)))
    return clouds if any(map(len, clouds)) else None
