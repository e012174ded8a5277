"""The array type, and the lengths and directions of vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def lengths(vectors: Array) -> Array:
    """(..., D) to (...)."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def unit(vectors: Array) -> Array:
    """Zero stays zero."""
    return vectors / np.maximum(lengths(vectors), 1e-12)[..., None]
