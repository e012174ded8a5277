"""Tang and others (2014): from the hand's centre, each latent node is divided in two, down to the joints."""

import numpy as np
from scipy.cluster.hierarchy import linkage

from handspan.baselines.depth.crops import pixels_under
from handspan.baselines.depth.detector import Detected
from handspan.baselines.depth.forest import Forest
from handspan.baselines.depth.training_set import Stored, TrainingSet
from handspan.core.arrays import Array, lengths

# Nodes 0 to 20 are the joints, and row n of the tree holds the children of node 21 + n.
_ROOT = 40
_FLAT = np.array([1, 1, 0])


class Method(Detected):
    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self._tree = stored["tree"].reshape(20, 2).astype(np.uint8) % _ROOT
        self._forests = [Forest(stored[f"node{row}"]) for row in range(20)]

    @classmethod
    def train(cls, training_set: TrainingSet) -> Stored:
        """Each node learns from where its parent's forest put it, and so corrects that forest's errors."""
        pictures, joints = training_set.upright(training_set.count(160_000), cls.SIDE, training_set.random)
        apart = lengths(joints[:2000, :, None] - joints[:2000, None]).mean(axis=0)
        tree = linkage(apart[np.triu_indices(21, 1)], "average")[:, :2].astype(int)
        members = list(np.eye(21, dtype=np.float32))
        for first, second in tree:
            members.append(members[first] + members[second])
        stored: Stored = {"tree": tree}
        places = {_ROOT: np.zeros((len(joints), 3))}
        for row in reversed(range(20)):
            here = places.pop(21 + row)
            children = np.stack([members[child] / members[child].sum() @ joints for child in tree[row]], axis=1)
            targets = (children - (here * _FLAT)[:, None]).reshape(-1, 6)
            stored[f"node{row}"] = training_set.forest(pictures, pixels_under(here, cls.SIDE), targets, 6, 8)
            places |= dict(zip(tree[row], _divided(Forest(stored[f"node{row}"]), pictures, here), strict=True))
        return stored

    def joints(self, picture: Array) -> Array:
        places = np.zeros((_ROOT + 1, 1, 3))
        for row in reversed(range(20)):
            places[self._tree[row]] = _divided(self._forests[row], picture[None], places[21 + row])
        return places[:21, 0]


def _divided(forest: Forest, pictures: Array, here: Array) -> Array:
    """(2, N, 3): the children of a node that is at `here` (N, 3)."""
    offsets = forest(pictures, pixels_under(here, pictures.shape[1])).mean(axis=1)
    return offsets.reshape(-1, 2, 3).swapaxes(0, 1) + here * _FLAT
