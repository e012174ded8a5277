"""One of the library's per-frame objects in a fresh process: prints its start-up, rate and lag as JSON.

python benchmarks/library.py Recognizer|Tracker|Detector|DepthTracker SOURCE
"""

import json
import sys
import time

BEGAN = time.perf_counter()
CVAR_LENS = (224.5, 230.5, 160, 120)


def main(name: str, source: str) -> None:
    import numpy as np

    import handspan

    if name == "DepthTracker":
        from handspan.media.depth_source import depth_frames

        tracker = handspan.DepthTracker()
        calls = ((tracker.detect, frame.depth, CVAR_LENS) for frame in depth_frames(source, None, None, None))
    elif name == "Detector":
        detector = handspan.Detector()
        calls = ((detector.detect, frame.image) for frame in handspan.frames(source, fps=1))
    else:
        follower = getattr(handspan, name)()
        calls = ((follower.update, frame.image, frame.time) for frame in handspan.frames(source))
    spans = []
    for call, *arguments in calls:
        start = time.perf_counter()
        call(*arguments)
        spans.append((start, time.perf_counter()))
    (_, first), *rest = spans
    lag = 1000 * np.percentile(np.diff(rest), 99)
    print(json.dumps([first - BEGAN, len(rest) / (rest[-1][1] - first), lag]))


if __name__ == "__main__":
    main(*sys.argv[1:])
