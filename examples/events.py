"""Print each gesture in a video: `python examples/events.py examples/sample.mp4`."""

import sys

import handspan

for event in handspan.recognize(sys.argv[1]):
    print(f"{event.time:.2f} s: {event.gesture} with the {event.side} hand")
