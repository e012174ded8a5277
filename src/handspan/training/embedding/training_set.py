"""What invented gestures are made of: recorded movements, and groups of like poses."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans2

from handspan.core.arrays import Array
from handspan.core.errors import HandspanError
from handspan.core.rotations import from_vector
from handspan.core.skeleton import FINGERS
from handspan.core.vocabulary import ACTIONS, IN_A_MIRROR, Segment
from handspan.datasets.annotations import FRAME_RATE
from handspan.datasets.ipn import FRAME_SIZE, Recording
from handspan.gestures.features import in_view, palm_size
from handspan.model.anatomy import ANGLES, HIGHEST, LOWEST, angle_vector
from handspan.model.hand_model import default_model
from handspan.synth.colour import PALM_TO_CAMERA

MIRROR = np.array([-1, 1, 1], np.float32)
# A label's edges are loose, so a withheld gesture may reach this many seconds into its neighbours.
_MARGIN = 0.4
_RECORDED_GROUPS, _MODELLED_GROUPS, _MEMBERS = 160, 160, 40
_POSES_A_SEGMENT = 12


def looks_left(poses: Array) -> bool:
    """Whether, in most of `poses` (T, 21, 3), the knuckles lie as those of a left hand with its palm to the camera."""
    across = poses[:, 5, 0] - poses[:, 17, 0]
    return bool(np.isfinite(across).any() and np.nanmedian(across) < 0)


class TrainingSet:
    """Nothing in it shows a `withheld` gesture, or the mirror image of one."""

    def __init__(self, recordings: Sequence[Recording], withheld: Collection[str], random: np.random.Generator) -> None:
        self.segments: dict[tuple[str, bool, str], list[tuple[Array, Segment]]] = defaultdict(list)
        """By subject, whether the hand looks like a left one, and gesture."""
        upright = []
        for recording in recordings:
            poses = in_view(recording.poses, FRAME_SIZE)
            left = looks_left(poses)
            for flipped, shown in enumerate((poses, poses * MIRROR)):
                for segment in allowed_segments(recording, withheld):
                    gesture = IN_A_MIRROR.get(segment.gesture, segment.gesture) if flipped else segment.gesture
                    if gesture not in withheld:
                        self.segments[recording.subject, left != flipped, gesture].append((shown, segment))
                    if left == flipped:
                        rows = random.uniform(segment.start, segment.end, _POSES_A_SEGMENT) * FRAME_RATE
                        upright.append(shown[rows.astype(int).clip(0, len(shown) - 1)])
        self.subjects = sorted({subject for subject, _, _ in self.segments})
        self.actions = [action for action in ACTIONS if any(key[2] == action for key in self.segments)]
        if not self.actions or np.isnan(upright).all():
            raise HandspanError("landmarks: show no hand making an action, other than those withheld")
        self.groups = [*_recorded_groups(np.concatenate(upright), random), *_modelled_groups(random)]
        """Each is right hands (N, 21, 3) in much the same pose, with the wrist at the origin and a palm of size 1."""
        self.centres = np.array([group.mean(axis=0) for group in self.groups])


def allowed_segments(recording: Recording, withheld: Collection[str]) -> list[Segment]:
    segments, kept = recording.aligned_segments(), []
    barred = [False, *(segment.gesture in withheld for segment in segments), False]
    for index, segment in enumerate(segments):
        start, end = segment.start + _MARGIN * barred[index], segment.end - _MARGIN * barred[index + 2]
        if not barred[index + 1] and end - start > _MARGIN:
            kept.append(Segment(segment.gesture, start, end))
    return kept


def _normalised(poses: Array) -> Array:
    return ((poses - poses[:, :1]) / palm_size(poses)[:, None, None]).astype(np.float32)


def _recorded_groups(poses: Array, random: np.random.Generator) -> list[Array]:
    poses = _normalised(poses[np.isfinite(poses[:, 0, 0])])
    count = min(_RECORDED_GROUPS, 1 + len(poses) // _MEMBERS)
    groups = kmeans2(poses.reshape(-1, 63), count, minit="++", seed=random)[1]
    return [poses[groups == group] for group in np.unique(groups)]


def _modelled_groups(random: np.random.Generator) -> list[Array]:
    """Signs that the recordings lack: each finger straight, hooked, bent or curled, and the thumb anywhere."""
    model, groups = default_model(), []
    shapes = [(3, 3, 3), (5, 70, 45), (45, 55, 30), (75, 100, 50)]
    thumb = np.array([name.startswith("thumb") for name in ANGLES])
    for _ in range(_MODELLED_GROUPS):
        degrees = {
            f"{finger}_{joint}_flexion": angle
            for finger in FINGERS[1:]
            for joint, angle in zip(("mcp", "pip", "dip"), random.choice(shapes, p=(0.4, 0.1, 0.15, 0.35)), strict=True)
        }
        spread = angle_vector(index_mcp_abduction=14, ring_mcp_abduction=-12, little_mcp_abduction=-26)
        angles = angle_vector(**degrees) + random.integers(2) * spread
        angles += thumb * (LOWEST + (HIGHEST - LOWEST) * (0.7 * random.random() + 0.2 * random.random(len(ANGLES))))
        angles = (angles + random.normal(0, 0.06, (_MEMBERS, len(ANGLES))) * (HIGHEST - LOWEST)).clip(LOWEST, HIGHEST)
        roll, yaw = np.pi / 2 * random.choice(4, 2, p=(0.6, 0.15, 0.1, 0.15))
        facing = from_vector(np.array([0, 0, roll])) @ PALM_TO_CAMERA @ from_vector(np.array([0, yaw, 0]))
        shape = random.normal(size=(_MEMBERS, model.shapes))
        rotation = from_vector(random.normal(0, 0.12, (_MEMBERS, 3))) @ facing
        groups.append(_normalised(model.joints(replace(model.posture(angles), rotation=rotation, shape=shape))))
    return groups
