"""Track with a landmark network of your own: `python examples/own_backend.py VIDEO NETWORK.tflite`.

This one takes a LiteRT model whose outputs are laid out as MediaPipe's are. Only `read_crop` needs to change for
another layout or runtime. Palms are still found by handspan's own network.
"""

import sys
from threading import Lock

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import handspan


class OwnLandmarks:
    def __init__(self, path):
        palms = handspan.default_backends()[0]
        self.palm_size, self.find_palms = palms.palm_size, palms.find_palms
        self.network, self.in_use = Interpreter(path), Lock()
        self.network.allocate_tensors()
        [self.input], self.outputs = self.network.get_input_details(), self.network.get_output_details()
        self.crop_size = int(self.input["shape"][1])

    def read_crop(self, crop):
        # Two hands are read on two threads.
        with self.in_use:
            self.network.set_tensor(self.input["index"], crop[None] / np.float32(255))
            self.network.invoke()
            points, score, right, _ = (self.network.get_tensor(output["index"]) for output in self.outputs)
        return handspan.Landmarks(points.reshape(21, 3) * (1, 1, 2.5), score.item(), 2 * right.item() - 1)


for event in handspan.recognize(sys.argv[1], backend=OwnLandmarks(sys.argv[2])):
    print(event.gesture)
