"""Feed a program's own frames, and follow the fingertip while it points: `python examples/own_frames.py VIDEO`.

The frames come from OpenCV here, which handspan itself does not install.
"""

import sys

import cv2

import handspan

capture = cv2.VideoCapture(sys.argv[1])
recognizer = handspan.Recognizer(bgr=True)
while (bgr := capture.read()[1]) is not None:
    seconds = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
    for event in recognizer.update(bgr, seconds):
        print(event.phase, event.gesture)
    for pointer in recognizer.pointers:
        if pointer.gesture == "point_one_finger":
            print(f"pointer at {pointer.x:.2f}, {pointer.y:.2f}")
for event in recognizer.flush():
    print(event.phase, event.gesture)
