"""The gesture network's shape, which training and the NumPy runtime share.

Two layers embed each step's features; residual blocks look back over a second; an LSTM remembers the rest.
"""

from handspan.gestures.features import FEATURE_SIZE
from handspan.gestures.probabilities import IPN_HEADS

EMBEDDING, WIDTH = 256, 128
# Each block sees this step and the two before it, this many steps apart.
DILATIONS = (1, 2, 4)
TAPS = 3
NORM_EPSILON = 1e-5


def layer_shapes(outputs: int = IPN_HEADS.size) -> dict[str, tuple[int, int]]:
    """Inputs and outputs of each affine layer."""
    return {
        "embed": (FEATURE_SIZE, EMBEDDING),
        "narrow": (EMBEDDING, WIDTH),
        **{f"look{block}": (TAPS * WIDTH, WIDTH) for block in range(len(DILATIONS))},
        **{f"mix{block}": (WIDTH, WIDTH) for block in range(len(DILATIONS))},
        "gates": (2 * WIDTH, 4 * WIDTH),
        "heads": (2 * WIDTH, outputs),
    }


LAYERS = layer_shapes()
