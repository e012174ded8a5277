"""A folder of labels from `handspan annotate`: a JSON file for each frame."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from handspan.core.camera import Camera
from handspan.core.errors import HandspanError, check_version, error_context, error_prefix
from handspan.core.files import made, replacing
from handspan.core.pose import Pose
from handspan.core.skeleton import JOINTS
from handspan.core.skeletons import HANDSPAN
from handspan.core.text import read_text
from handspan.datasets.samples import Sample
from handspan.media.depth_files import read_depth
from handspan.media.ordering import in_natural_order

FOLDER, MAX_HANDS = "annotations", 2
_FORMAT, _VERSION, _MAX_BYTES = "handspan annotation", 1, 2**20
Number = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
_Each = msgspec.Meta(min_length=len(JOINTS), max_length=len(JOINTS))
Joints = Annotated[list[tuple[Number, Number, Number]], _Each]


class LabelledHand(msgspec.Struct):
    side: Literal["left", "right"]
    joints: Joints
    """Metres, in the camera's frame."""
    visible: Annotated[list[bool], _Each]
    clicks: dict[str, tuple[Number, Number]] = {}
    """Pixels by joint name. The other joints are the model's."""
    flagged: list[str] = []
    """The joints whose visibility the user set."""
    start: Joints | msgspec.UnsetType = msgspec.UNSET
    """The joints before any click, to which the hand returns when its clicks are removed."""
    estimated: bool | msgspec.UnsetType = msgspec.UNSET
    """Whether `start` was estimated from the frame, and is not a placeholder that the user added."""


class Labels(msgspec.Struct, kw_only=True):
    format: str = _FORMAT
    version: int = _VERSION
    color: str | None = None
    depth: str | None = None
    """These two are paths from the labels' folder."""
    depth_scale: float | None = None
    camera: tuple[float, float, float, float]
    assumed: list[str] = []
    hands: Annotated[list[LabelledHand], msgspec.Meta(max_length=MAX_HANDS)]

    @property
    def intrinsics(self) -> Camera:
        """They were checked against the image when it was labelled, and may be a crop's."""
        return Camera(*self.camera, crop=True)


class _Header(msgspec.Struct):
    format: str
    version: int


def write_labels(path: Path, labels: Labels) -> None:
    made(path.parent)
    with replacing(path) as temporary, error_context(path, "cannot be written", UnicodeError):
        temporary.write_bytes(msgspec.json.encode(labels) + b"\n")


def read_labels(path: Path) -> Labels:
    text = read_text(path, _MAX_BYTES)
    with error_context(
        path, "is not a label file from `handspan annotate`", msgspec.DecodeError, RecursionError, ValueError
    ):
        header = msgspec.json.decode(text, type=_Header)
        if header.format != _FORMAT:
            raise ValueError("it has another format")
        check_version(path, header.version, _VERSION)
        labels = msgspec.json.decode(text, type=Labels)
        if any({*hand.clicks, *hand.flagged} - set(JOINTS) for hand in labels.hands):
            raise ValueError("it names a joint that hands do not have")
    with error_prefix(path):
        Camera.checked(labels.camera)
    return labels


def samples(folder: Path) -> Sequence[Sample]:
    """The labelled frames, given the labels' folder or the one that holds it as `annotations`."""
    folder = folder / FOLDER if (folder / FOLDER).is_dir() else folder
    paths = in_natural_order([path for path in folder.rglob("*.json") if not path.name.startswith(".")])
    if not paths:
        raise HandspanError(f"{folder}: holds no labels from `handspan annotate`")
    return [_sample(path, path.relative_to(folder).with_suffix("")) for path in paths]


def _sample(path: Path, name: Path) -> Sample:
    labels = read_labels(path)
    hands = [Pose(HANDSPAN, np.array(hand.joints), hand.side, np.array(hand.visible)) for hand in labels.hands]
    color, depth = (path.parent / image if image else None for image in (labels.color, labels.depth))
    read = partial(read_depth, depth, labels.depth_scale) if depth else None
    return Sample(name.as_posix(), name.parent.name, labels.intrinsics, hands, color, depth, read_depth=read)


def stacked(labelled: Sequence[Sample]) -> tuple[np.ndarray, np.ndarray]:
    """Joints (N, 2, 21, 3), NaN for an absent hand, and which are visible (N, 2, 21)."""
    joints, visible = np.full((len(labelled), MAX_HANDS, 21, 3), np.nan), np.ones((len(labelled), MAX_HANDS, 21), bool)
    for row, sample in enumerate(labelled):
        for slot, hand in enumerate(sample.hands or ()):
            joints[row, slot], visible[row, slot] = hand.joints, True if hand.visible is None else hand.visible
    return joints, visible
