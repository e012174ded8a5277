"""One LiteRT interpreter, on one core."""

from ai_edge_litert.interpreter import Interpreter


class Session:
    """For one thread at a time. `input()` is a view of its input, and `outputs` are its outputs' tensor numbers."""

    def __init__(self, model: bytes) -> None:
        self.interpreter = Interpreter(model_content=model, num_threads=1)
        self.interpreter.allocate_tensors()
        self.input = self.interpreter.tensor(self.interpreter.get_input_details()[0]["index"])
        self.outputs = [output["index"] for output in self.interpreter.get_output_details()]
