"""Latent regression forest (Tang and others, 2014): the hand's centre is split in two, recursively, to the joints."""

import numpy as np
from scipy.cluster.hierarchy import linkage

from handspan.baselines.depth.crops import pixels_under
from handspan.baselines.depth.files import Stored
from handspan.baselines.depth.forest import Forest
from handspan.baselines.depth.training_set import TrainingSet
from handspan.baselines.depth.two_stage import TwoStageMethod
from handspan.core.arrays import Array, lengths

# Nodes 0 to 20 are the joints, and row n of the tree holds the children of node 21 + n.
_ROOT = 40
_FLAT = np.array([1, 1, 0])


class Method(TwoStageMethod):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self._tree = stored["tree"].reshape(20, 2).astype(np.uint8) % _ROOT
        self._forests = [Forest(stored[f"node{row}"]) for row in range(20)]

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        """Each node is trained where its parent's forest puts it, and so corrects that forest's errors."""
        images, joints = training_set.upright(training_set.count(160_000), cls.SIDE, training_set.random)
        distances = lengths(joints[:2000, :, None] - joints[:2000, None]).mean(axis=0)
        tree = linkage(distances[np.triu_indices(21, 1)], "average")[:, :2].astype(int)
        members = list(np.eye(21, dtype=np.float32))
        for first, second in tree:
            members.append(members[first] + members[second])
        stored: Stored = {"tree": tree}
        positions = {_ROOT: np.zeros((len(joints), 3))}
        for row in reversed(range(20)):
            here = positions.pop(21 + row)
            children = np.stack([members[child] / members[child].sum() @ joints for child in tree[row]], axis=1)
            targets = (children - (here * _FLAT)[:, None]).reshape(-1, 6)
            stored[f"node{row}"] = training_set.forest(images, pixels_under(here, cls.SIDE), targets, 8, 8)
            positions |= dict(zip(tree[row], _children(Forest(stored[f"node{row}"]), images, here), strict=True))
        return stored

    def joints(self, image: Array) -> Array:
        positions = np.zeros((_ROOT + 1, 1, 3))
        for row in reversed(range(20)):
            positions[self._tree[row]] = _children(self._forests[row], image[None], positions[21 + row])
        return positions[:21, 0]


def _children(forest: Forest, images: Array, here: Array) -> Array:
    """(2, N, 3): the children of a node that is at `here` (N, 3)."""
    offsets = forest.mean(images, pixels_under(here, images.shape[1]))
    return offsets.reshape(-1, 2, 3).swapaxes(0, 1) + here * _FLAT
