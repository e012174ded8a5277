"""The two sets labelled with libhand's joints: UCI-EGO, and the test set of Supančič and others."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from handspan.core.camera import Camera
from handspan.core.errors import error_context
from handspan.core.hand import Side
from handspan.core.pose import Pose
from handspan.core.skeletons import LIBHAND
from handspan.core.text import read_text
from handspan.core.units import check_unit
from handspan.datasets.samples import Lazy, Sample, find_files
from handspan.media.ordering import in_natural_order

# libhand numbers the fingers from the little one.
_JOINTS = ["metacarpals", *(f"finger{finger}joint{joint}" for finger in range(5, 0, -1) for joint in (1, 2, 3, "3tip"))]
# The authors' code takes the near-range camera to see 74 by 58 degrees at 320 by 240 pixels.
_EGO_CAMERA = Camera(160 / math.tan(math.radians(37)), 120 / math.tan(math.radians(29)), 160, 120)
_EGO_DEPTH_MM = 350
_SIDES: dict[str, Side] = {"1": "right", "2": "left"}


def uci_ego(folder: Path) -> Sequence[Sample]:
    """`Seq*/fr<N>.jpg`, with `fr<N>_z.png` and, for some frames, `fr<N>-1.txt` (right hand) and `-2.txt` (left)."""
    images = in_natural_order([path for path in find_files(folder, "Seq*/*.jpg", "*.jpg") if "_z" not in path.stem])

    def sample(index: int) -> Sample:
        image = images[index]
        files = {image.with_name(f"{image.stem}-{number}.txt"): side for number, side in _SIDES.items()}
        hands = [_ego_hand(path, side) for path, side in files.items() if path.exists()]
        name, depth = f"{image.parent.name}/{image.stem}", image.with_name(f"{image.stem}_z.png")
        return Sample(name, image.parent.name, _EGO_CAMERA, hands or None, image, depth)

    return Lazy(sample, range(len(images)))


def _ego_hand(path: Path, side: Side) -> Pose:
    with error_context(path, "needs lines of `joint : u v depth` with libhand's joint names", ValueError):
        lines = (line.replace(":", " ").split() for line in read_text(path).splitlines() if line.strip())
        named = {name: (float(u), float(v), float(depth)) for name, u, v, depth in lines}
        if not named.keys() & _JOINTS:
            raise ValueError("it names none of them")
    uvd = np.array([named.get(name, (np.nan,) * 3) for name in _JOINTS])
    check_unit(f"{path}: the depths", float(np.nanmedian(uvd[:, 2])), _EGO_DEPTH_MM, "millimetres")
    return Pose(LIBHAND, _EGO_CAMERA.unproject(uvd[:, :2], uvd[:, 2] / 1000), side)


def supancic(folder: Path, camera: Camera = _EGO_CAMERA) -> Sequence[Sample]:
    """`<video>/depth_<N>.png`, `registered_color_<N>.png` and `gen<N>.keypoints`, as the authors' code exports them.

    The files hold no intrinsics: `camera` is by default their near-range one.
    """
    images = find_files(folder, "*/depth_*.png", "depth_*.png")

    def sample(index: int) -> Sample:
        image = images[index]
        number, sequence = image.stem.removeprefix("depth_"), image.parent.name
        labels, color = image.with_name(f"gen{number}.keypoints"), image.with_name(f"registered_color_{number}.png")
        hands = _keypoint_hands(labels, camera) if labels.exists() else None
        return Sample(f"{sequence}/{number}", sequence, camera, hands, color, image)

    return Lazy(sample, range(len(images)))


def _keypoint_hands(path: Path, camera: Camera) -> list[Pose]:
    """Depths are in centimetres, the column headed `occluded` is 1 for visible, and a repeated name starts a hand."""
    hands: list[dict[str, list[float]]] = []
    with error_context(path, "needs lines of kp_name,u,v,x,y,z,occluded", ValueError):
        for name, u, v, _, _, z, shown in (line.split(",") for line in read_text(path).split()[1:]):
            if not hands or name in hands[-1]:
                hands.append({})
            hands[-1][name] = [float(u), float(v), float(z) / 100, float(shown)]
    tables = (np.array([hand.get(name, [np.nan] * 4) for name in _JOINTS]) for hand in hands)
    return [Pose(LIBHAND, camera.unproject(t[:, :2], t[:, 2]), visible=t[:, 3] == 1) for t in tables]
