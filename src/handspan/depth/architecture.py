"""The cascade's three networks: proposal, verification and pose. Each is larger, and runs on fewer windows."""

from collections.abc import Iterator
from dataclasses import dataclass

from handspan.model.anatomy import HAND_ANGLES

# Columns of the outputs. Every network gives the logit of a hand in its window, and the hand's centre.
IS_HAND, CENTRE = 0, slice(1, 4)
# The verification network adds the wrist-to-knuckle direction in the window, and the log of the relative hand size.
DIRECTION, LOG_SIZE = slice(4, 6), 6
# The pose network is trained on right hands. A left hand is given to it mirrored.
IS_RIGHT, IS_ACCURATE, JOINTS, AXES = 4, 5, slice(7, 70), slice(70, 76)
ANGLES = slice(76, 76 + len(HAND_ANGLES))
ACCURATE = 0.025
"""The mean joint error, in metres, under which a pose counts as accurate."""


@dataclass(frozen=True)
class Architecture:
    name: str
    key: str
    """The prefix of its arrays in a file of weights, which the format fixes."""
    input_size: int
    """Its input's width and height, in pixels."""
    half_side: float
    """Half a window's side, in hand sizes."""
    stages: tuple[tuple[int, int, int], ...]
    """Each is (patch size, channels, residual blocks): a strided convolution, then blocks of two 3x3 convolutions."""
    outputs: int

    def layers(self) -> Iterator[tuple[int, int, int, bool]]:
        """(kernel, inputs, outputs, whether it ends a residual block) for each convolution."""
        width = 1
        for patch, channels, blocks in (*self.stages, (1, self.outputs, 0)):
            yield patch, width, channels, False
            yield from [(3, channels, channels, False), (3, channels, channels, True)] * blocks
            width = channels


PROPOSAL = Architecture("proposal", "scout", 16, 0.85, ((16, 160, 0), (1, 96, 0), (1, 48, 0)), 4)
VERIFICATION = Architecture("verification", "finder", 32, 0.95, ((4, 32, 1), (2, 64, 1), (4, 160, 0)), 7)
POSE = Architecture("pose", "poser", 64, 0.7, ((4, 48, 1), (2, 96, 2), (2, 128, 1), (4, 384, 0)), ANGLES.stop)
NETWORKS = (PROPOSAL, VERIFICATION, POSE)
