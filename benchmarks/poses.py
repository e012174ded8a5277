"""`hand.pose` on HaGRID photos, through the photo path, and its cost.

python benchmarks/poses.py
"""

import os
import time
from collections import Counter
from pathlib import Path

import handspan
from handspan.core.static_pose import pose_of
from handspan.media.images import read_image

RENAMED = {
    **dict.fromkeys(("palm", "stop", "stop_inverted"), "open_palm"),
    **dict.fromkeys(("peace", "peace_inverted"), "victory"),
    **{"like": "thumbs_up", "dislike": "thumbs_down", "three2": "three", "no_gesture": None},
}
LEFT_OUT = ("mute", "two_up", "two_up_inverted")


def main() -> None:
    detector, outcomes, first_hands = handspan.Detector(), Counter(), []
    for path in sorted((Path(os.environ["HANDSPAN_DATA"]) / "rgb" / "poses").iterdir()):
        if (label := path.name.rpartition("-")[0]) not in LEFT_OUT:
            hands = detector.detect(read_image(path))[:1]
            first_hands += hands
            outcomes[label, RENAMED.get(label, label), hands[0].pose if hands else "no hand"] += 1
    right = sum(count for (_, truth, found), count in outcomes.items() if found == truth)
    print(
        f"the most confident hand has the right pose in {right} of {outcomes.total()}: {right / outcomes.total():.1%}"
    )
    for (label, truth, found), count in outcomes.items():
        if found != truth:
            print(f"  {label} as {found}: {count}")
    start = time.process_time()
    for hand in first_hands * 20:
        pose_of(hand)
    print(f"{1000 * (time.process_time() - start) / len(first_hands) / 20:.3f} ms of CPU a hand")


if __name__ == "__main__":
    main()
