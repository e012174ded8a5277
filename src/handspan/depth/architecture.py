"""The three depth networks, each of which looks at fewer windows than the one before, and harder."""

from collections.abc import Iterator
from dataclasses import dataclass

from handspan.model.anatomy import HAND_ANGLES

# Every network says whether its window holds a hand, and where the hand's centre is.
IS_HAND, CENTRE = 0, slice(1, 4)
# The finder adds the palm's direction from the wrist in the window, and the log of its size against the usual.
DIRECTION, LOG_SIZE = slice(4, 6), 6
# The poser knows only right hands, and is shown each window and its mirror image.
IS_RIGHT, IS_ACCURATE, JOINTS, AXES = 4, 5, slice(7, 70), slice(70, 76)
ANGLES = slice(76, 76 + len(HAND_ANGLES))
ACCURATE = 0.025
"""The mean joint error, in metres, under which a pose counts as accurate."""


@dataclass(frozen=True)
class Architecture:
    name: str
    side: int
    """Of a window's picture."""
    reach: float
    """Half a window's side, in hand sizes."""
    stages: tuple[tuple[int, int, int], ...]
    """Each merges patches of a side into some channels, and then has some residual blocks of two 3x3 convolutions."""
    outputs: int

    def layers(self) -> Iterator[tuple[int, int, int, bool]]:
        """(kernel, inputs, outputs, whether it ends a residual block) for each convolution."""
        width = 1
        for patch, channels, blocks in (*self.stages, (1, self.outputs, 0)):
            yield patch, width, channels, False
            yield from [(3, channels, channels, False), (3, channels, channels, True)] * blocks
            width = channels


SCOUT = Architecture("scout", 16, 0.85, ((16, 160, 0), (1, 96, 0), (1, 48, 0)), 4)
FINDER = Architecture("finder", 32, 0.95, ((4, 32, 1), (2, 64, 1), (4, 160, 0)), 7)
POSER = Architecture("poser", 64, 0.7, ((4, 48, 1), (2, 96, 2), (2, 128, 1), (4, 384, 0)), ANGLES.stop)
NETWORKS = (SCOUT, FINDER, POSER)
