"""Where a run keeps its checkpoints: beside its output, under a name that the same command finds again."""

import hashlib
from pathlib import Path

from handspan.core.files import made


def checkpoint_for(output: Path, *settings: object) -> Path:
    """A file that only a run with these settings uses."""
    return output.with_name(f"{output.name}.checkpoint-{hashlib.sha256(repr(settings).encode()).hexdigest()[:8]}")


def work_for(output: Path, seed: int) -> Path:
    """A folder for what is rendered from `seed`, and for checkpoints."""
    return made(output.with_name(f"{output.name}.seed-{seed}"))
