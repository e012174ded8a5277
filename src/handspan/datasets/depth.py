"""The depth benchmarks ICVL, NYU, MSRA and CVAR: their labels, their images, and predictions in their text form."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from handspan.core import skeletons
from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, error_context
from handspan.core.geometry import Points
from handspan.core.hand import Side
from handspan.core.pose import Pose
from handspan.core.skeletons import Skeleton
from handspan.core.text import read_text
from handspan.core.units import TYPICAL_DEPTH, check_unit
from handspan.datasets.joint_text import read_joint_text
from handspan.datasets.samples import Lazy, Sample, find_files

DepthSplit = Literal["train", "test", "all"]
_NYU_JOINTS = [0, 3, 6, 9, 12, 15, 18, 21, 24, 25, 27, 30, 31, 32]


@dataclass(frozen=True, eq=False)
class Frames:
    """Labelled frames, or a method's predictions for them."""

    names: list[str]
    sequences: list[str]
    joints: Points
    """(N, H, J, 3) in metres, NaN for an absent hand."""
    images: Sequence[Path] = ()
    visible: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict)
    """By name, for the frames whose labels say."""

    def visibility(self) -> NDArray[np.bool_]:
        """(N, 1, J), with every joint visible where the labels do not say."""
        return np.array([self.visible.get(name, np.ones(self.joints.shape[2], bool)) for name in self.names])[:, None]

    @property
    def folds(self) -> list[str]:
        """Each frame's MSRA subject or CVAR sequence."""
        return [fold_of(sequence) for sequence in self.sequences]

    def select(self, indices: Sequence[int]) -> "Frames":
        names, sequences = [self.names[i] for i in indices], [self.sequences[i] for i in indices]
        images = [self.images[i] for i in indices] if self.images else []
        return Frames(names, sequences, self.joints[list(indices)], images, self.visible)


def fold_of(sequence: str) -> str:
    """`P3` for MSRA's sequence `P3/IP`, and for CVAR's `P3`."""
    return sequence.partition("/")[0]


@dataclass(frozen=True)
class DepthSet:
    skeleton: Skeleton
    camera: Camera
    side: Side
    """Of the hand as the images show it. ICVL's labels fit a left hand."""
    read_native: Callable[["DepthSet", Path, str], Frames]
    depth_format: str = "png"
    test_sequences: Mapping[str, int] = field(default_factory=dict)
    """The lengths of the test set's sequences, for label files whose lines have no names."""
    fold_unit: str | None = None
    """What cross-validation leaves out, if the set has no fixed split: "subject" or "sequence"."""

    def read_truth(self, path: Path, split: str = "test") -> Frames:
        """The set's folder, with all its folds; one of its own label files; or text of (u, v, depth in mm)."""
        if path.is_dir() or path.name in ("joint.txt", "joint_data.mat"):
            return self.read_native(self, path, split)
        return self.read_text(path, partial=True)

    def read_text(self, path: Path, partial: bool = False) -> Frames:
        frames = read_frames(path, self.skeleton, self.camera, partial)
        if any(frames.sequences) or sum(self.test_sequences.values()) != len(frames.names):
            return frames
        return replace(frames, sequences=[name for name, length in self.test_sequences.items() for _ in range(length)])

    def frames(self, folder: Path, split: DepthSplit = "test", fold: str | None = None) -> Frames:
        """The labels of a split.

        MSRA and CVAR are cross-validated: `test` is the subjects or sequences that `fold` names, with commas between
        them (by default the last in the folder), `train` is the others, and `all` is both.
        """
        if not self.fold_unit:
            if fold or split == "all":
                raise HandspanError(f"{self.skeleton.name}: has a fixed train and test split, and no folds")
            if {folder.resolve().name, split} == {"train", "test"}:
                raise HandspanError(f"{folder}: is not the {split} split; name the folder that holds both")
            return self.read_native(self, folder, split)
        return self.split(self.read_native(self, folder, split), split, fold, folder)

    def split(self, frames: Frames, split: DepthSplit, fold: str | None, folder: Path) -> Frames:
        """Part of all the `frames` of a cross-validated set's `folder`."""
        if split == "all":
            return frames
        folds = frames.folds
        known = {name.lower(): name for name in folds}
        held_out = {name.strip().lower() for name in (fold or folds[-1]).split(",")}
        if unknown := held_out - known.keys():
            raise HandspanError(f"{folder}: has no {self.fold_unit} {min(unknown)!r}, only {', '.join(known.values())}")
        chosen = [index for index, name in enumerate(folds) if (name.lower() in held_out) == (split == "test")]
        if not chosen:
            raise HandspanError(
                f"{folder}: has no {self.fold_unit} left to train on with {fold or folds[-1]} held out for testing; "
                "--split all trains on every frame"
            )
        return frames.select(chosen)

    def samples(self, folder: Path, split: DepthSplit = "test", fold: str | None = None) -> Sequence[Sample]:
        """The same frames with their images, which are read when asked for."""
        return self.samples_of(self.frames(folder, split, fold))

    def samples_of(self, frames: Frames) -> Sequence[Sample]:
        return Lazy(lambda index: self.sample(frames, index), range(len(frames.names)))

    def sample(self, frames: Frames, index: int) -> Sample:
        name, image = frames.names[index], frames.images[index] if frames.images else None
        present = [joints for joints in frames.joints[index] if not np.isnan(joints).all()]
        hands = [Pose(self.skeleton, joints, self.side, frames.visible.get(name)) for joints in present]
        color = image.with_name(image.name.replace("depth", "rgb")) if image and self.depth_format == "nyu" else None
        return Sample(name, frames.sequences[index], self.camera, hands, color, image, self.depth_format)


def read_frames(path: Path, skeleton: Skeleton, camera: Camera, partial: bool = False) -> Frames:
    """Text of (u, v, depth in mm)."""
    text = read_joint_text(path, len(skeleton.joints), partial)
    if (found := text.values[~np.isnan(text.values[..., 2])]).size:
        _check_columns(path, found, camera)
    names = ["/".join(name.replace("\\", "/").split("/")[-3:]).removeprefix("./") for name in text.names]
    sequences = [PurePosixPath(name).parent.name for name in names]
    return Frames(names, sequences, camera.unproject(text.values[..., :2], text.values[..., 2] / 1000))


def _check_columns(path: Path, uvd: Points, camera: Camera) -> None:
    wanted, typical = "must hold pixels u and v, then depth in mm", np.median(uvd, axis=0)
    if typical[2] < 0 or (uvd[:, :2] < 0).mean() > 0.2:
        raise HandspanError(f"{path}: seems to hold x, y and z, and {wanted}")
    # A cropped image's joints may lie past twice its principal point too, so that alone is not enough.
    if typical[2] < typical[:2].max() and (typical[:2] > (2 * camera.cx, 2 * camera.cy)).any():
        raise HandspanError(f"{path}: puts most joints outside the image; each joint's columns {wanted}")
    check_unit(f"{path}: the depths, taken as every third number,", typical[2], 1000 * TYPICAL_DEPTH, "millimetres")


def _joined(parts: Sequence[Frames]) -> Frames:
    return Frames(
        [name for part in parts for name in part.names],
        [sequence for part in parts for sequence in part.sequences],
        np.concatenate([part.joints[:, :1] for part in parts]),
        [image for part in parts for image in part.images],
        {name: visible for part in parts for name, visible in part.visible.items()},
    )


def _label_files(path: Path, *patterns: str) -> list[Path]:
    return [path] if path.is_file() else find_files(path, *patterns)


def _read_icvl(benchmark: DepthSet, path: Path, split: str) -> Frames:
    folder, name = ("Testing", "test_seq_*.txt") if split == "test" else ("Training", "labels.txt")
    parts = []
    for labels in _label_files(path, f"{folder}/{name}", name):
        part = benchmark.read_text(labels)
        images = [labels.parent / "Depth" / name for name in part.names]
        parts.append(Frames(part.names, part.sequences, part.joints, images))
    return _joined(parts)


def _read_nyu(benchmark: DepthSet, path: Path, split: str) -> Frames:
    from scipy.io import loadmat

    labels = _label_files(path, f"{split}/joint_data.mat", f"dataset/{split}/joint_data.mat", "joint_data.mat")[0]
    # The reader has no one error for a damaged file.
    with error_context(labels, "does not hold NYU's joint_uvd (cameras, frames, 36, 3)", Exception):
        uvd = np.asarray(loadmat(labels, variable_names=["joint_uvd"])["joint_uvd"], float)[0][:, None, _NYU_JOINTS]
        joints = benchmark.camera.unproject(uvd[..., :2], uvd[..., 2] / 1000)
    names = [f"depth_1_{number:07}.png" for number in range(1, len(joints) + 1)]
    return Frames(names, [split] * len(names), joints, [labels.with_name(name) for name in names])


def _read_msra(benchmark: DepthSet, path: Path, split: str) -> Frames:
    parts = []
    for labels in _label_files(path, "P*/*/joint.txt", "*/joint.txt", "joint.txt"):
        joints = read_joint_text(labels, len(benchmark.skeleton.joints)).values * (1, -1, -1) / 1000
        sequence = "/".join(labels.absolute().parts[-3:-1])
        images = [labels.with_name(f"{number:06}_depth.bin") for number in range(len(joints))]
        parts.append(Frames([f"{sequence}/{image.name}" for image in images], [sequence] * len(joints), joints, images))
    return _joined(parts)


def _read_cvar(benchmark: DepthSet, path: Path, split: str) -> Frames:
    parts = []
    for labels in _label_files(path, "*/joint.txt", "joint.txt"):
        part, visible = benchmark.read_text(labels), {}
        images = [labels.with_name(PurePosixPath(name).name) for name in part.names]
        names = {image.name: name for image, name in zip(images, part.names, strict=True)}
        listing = labels.with_name("vis.txt")
        for image, numbers in re.findall(
            r"([^/\s]+\.png)((?: +\d{1,2})+)", read_text(listing) if listing.exists() else ""
        ):
            visible[names.get(image, image)] = np.isin(np.arange(part.joints.shape[2]), list(map(int, numbers.split())))
        sequence = labels.absolute().parent.name
        parts.append(Frames(part.names, [sequence] * len(images), part.joints, images, visible))
    return _joined(parts)


DEPTH_SETS = {
    "icvl": DepthSet(
        skeletons.ICVL,
        Camera(240.99, 240.96, 160, 120),
        "left",
        _read_icvl,
        test_sequences={"test_seq_1": 702, "test_seq_2": 894},
    ),
    "nyu": DepthSet(skeletons.NYU, Camera(588.03, 587.07, 320, 240), "right", _read_nyu, "nyu"),
    "msra": DepthSet(
        skeletons.MSRA, Camera(241.42, 241.42, 160, 120), "right", _read_msra, "msra", fold_unit="subject"
    ),
    "cvar": DepthSet(skeletons.CVAR, Camera(224.5, 230.5, 160, 120), "right", _read_cvar, fold_unit="sequence"),
}
