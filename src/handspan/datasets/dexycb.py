"""DexYCB: `<subject>/<sequence>/<camera>/` folders of frames, with `calibration/intrinsics/`."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from handspan.core.camera import Camera
from handspan.core.errors import error_context
from handspan.core.npz import read_arrays
from handspan.core.pose import Pose
from handspan.core.skeletons import DEXYCB
from handspan.core.text import read_text
from handspan.datasets.samples import Lazy, Sample, find_files

_FAULTS = (yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError)


def samples(folder: Path) -> Sequence[Sample]:
    """Every frame of every camera that is on disk."""
    views = []
    for path in find_files(folder, "*/*/meta.yml"):
        with error_context(path, "needs num_frames and mano_sides", *_FAULTS):
            meta = _yaml(path)
            cameras = sorted(view for view in path.parent.iterdir() if view.is_dir())
            views += [(view, int(meta["num_frames"]), meta["mano_sides"][0]) for view in cameras]
    starts = [0, *accumulate(count for _, count, _ in views)]

    @cache
    def camera(serial: str) -> Camera:
        path = folder / "calibration" / "intrinsics" / f"{serial}_640x480.yml"
        with error_context(path, "needs color's fx, fy, ppx and ppy", *_FAULTS):
            color = _yaml(path)["color"]
            return Camera(*(float(color[key]) for key in ("fx", "fy", "ppx", "ppy")))

    def sample(index: int) -> Sample:
        place = bisect_right(starts, index) - 1
        (view, _, side), number = views[place], f"{index - starts[place]:06}"
        with error_context(view / f"labels_{number}.npz", "needs joint_3d (1, 21, 3)", *_FAULTS):
            joints = read_arrays(view / f"labels_{number}.npz")["joint_3d"].reshape(21, 3).astype(float)
        hands = [] if np.all(joints == -1) else [Pose(DEXYCB, joints, side)]
        sequence = view.relative_to(folder).as_posix()
        images = view / f"color_{number}.jpg", view / f"aligned_depth_to_color_{number}.png"
        return Sample(f"{sequence}/{number}", sequence, camera(view.name), hands, *images)

    return Lazy(sample, range(starts[-1]))


def _yaml(path: Path) -> Any:
    # The calibration files tag Python tuples. This loader ignores every tag, and so builds no objects.
    return yaml.load(read_text(path), yaml.BaseLoader)
