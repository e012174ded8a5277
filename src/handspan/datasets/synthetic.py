"""A folder from `handspan synth`."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

from handspan.core.arrays import Array
from handspan.core.camera import Camera
from handspan.core.errors import error_context
from handspan.core.pose import Pose
from handspan.core.skeletons import HANDSPAN
from handspan.datasets.samples import Lazy, Sample, find_files
from handspan.media.depth import metres
from handspan.synth.shard_files import number_and_frames, read_shard


def samples(folder: Path) -> Sequence[Sample]:
    """Every frame, with the hands of which any joint shows. Reading them in order is quickest."""
    shards = find_files(folder, "shard-*-*.npz")
    starts = [0, *accumulate(number_and_frames(shard)[1] for shard in shards)]

    @lru_cache(maxsize=1)
    def arrays(shard: Path) -> dict[str, Array]:
        return read_shard(shard)

    def sample(index: int) -> Sample:
        shard = shards[number := bisect_right(starts, index) - 1]
        row, stored = index - starts[number], arrays(shard)
        with error_context(shard, "is damaged", LookupError, TypeError, ValueError):
            labels = zip(*(stored[name][row] for name in ("joints", "left", "visible")), strict=True)
            hands = [
                Pose(HANDSPAN, xyz.astype(float), "left" if left else "right", seen)
                for xyz, left, seen in labels
                if seen.any()
            ]
            camera = Camera(*stored["camera"][row].tolist())
        return Sample(str(index), folder.name, camera, hands, read_depth=lambda: metres(arrays(shard)["depth"][row]))

    return Lazy(sample, range(starts[-1]))
