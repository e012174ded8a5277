"""Print the gap between thumb and index finger in each frame: `python examples/pinch.py examples/sample.mp4`."""

import math
import sys

import handspan

for frame in handspan.track(sys.argv[1]):
    for hand in frame.hands:
        gap, bend = math.dist(hand.joints[4], hand.joints[8]), math.degrees(hand.angles["index_pip_flexion"])
        print(f"{frame.time:.2f} s  {hand.side}  {1000 * gap:.0f} mm apart, index bent {bend:.0f} degrees")
