"""MediaPipe Hands' points for photos or a video, as JSON. Runs in the peer's environment.

Each frame is a list of hands, each with `points` (pixels and relative depth) and `world` (metres about the hand).
"""

import json
import sys
from pathlib import Path

import cv2
import mediapipe

output, *paths = sys.argv[1:]
video = paths[0].endswith((".mp4", ".mkv"))


def images():
    if not video:
        yield from map(cv2.imread, paths)
        return
    capture = cv2.VideoCapture(paths[0])
    while (image := capture.read()[1]) is not None:
        yield image


tracker, frames = mediapipe.solutions.hands.Hands(static_image_mode=not video), []
for image in images():
    height, width = image.shape[:2]
    found = tracker.process(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
    pairs = zip(found.multi_hand_landmarks or [], found.multi_hand_world_landmarks or [], strict=True)
    frames.append(
        [
            {
                "points": [(p.x * width, p.y * height, p.z * width) for p in flat.landmark],
                "world": [(p.x, p.y, p.z) for p in world.landmark],
            }
            for flat, world in pairs
        ]
    )
Path(output).write_text(json.dumps(frames))
