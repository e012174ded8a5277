"""Running an image network with LiteRT, on the CPU or a GPU."""

import ctypes
import sys
from functools import cache
from pathlib import Path
from threading import Lock
from timeit import repeat
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from handspan.core.errors import HandspanError
from handspan.core.frame import Image
from handspan.core.quiet import native_output_hidden
from handspan.core.settings import Device
from handspan.inference.session import Session


class Network(Protocol):
    """Takes one square RGB image; gives each output, flat. Any thread may call it."""

    def __call__(self, image: Image) -> list[NDArray[np.float32]]: ...


class CpuNetwork:
    """A call uses one core and frees Python's lock. Calls that overlap each get an interpreter of their own."""

    def __init__(self, model: bytes) -> None:
        # Only a process's first interpreter announces itself.
        with native_output_hidden():
            self._model, self._idle = model, [Session(model)]
        self.side: int = self._idle[0].input().shape[1]

    def __call__(self, image: Image) -> list[NDArray[np.float32]]:
        try:
            session = self._idle.pop()
        except IndexError:
            session = Session(self._model)
        np.multiply(image, np.float32(1 / 255), out=session.input()[0])
        session.interpreter.invoke()
        outputs = [session.interpreter.get_tensor(index).ravel() for index in session.outputs]
        self._idle.append(session)
        return outputs


class GpuNetwork:
    """LiteRT's GPU accelerator. Raises `RuntimeError` if there is none, or if it disagrees with the CPU."""

    def __init__(self, model: bytes, only_if_faster: bool) -> None:
        from ai_edge_litert.compiled_model import CompiledModel, HardwareAccelerator, Options

        options = Options(hardware_accelerators=HardwareAccelerator.GPU)
        options.gpu_options.enforce_f32 = True
        reference = CpuNetwork(model)
        probe = np.random.default_rng(0).integers(256, size=(reference.side, reference.side, 3), dtype=np.uint8)
        expected = reference(probe)
        # LiteRT reads the model in place, so its bytes must live on.
        self._bytes, self._sizes = model, [len(output) for output in expected]
        self._in_use = Lock()
        with native_output_hidden():
            self._model = CompiledModel.from_buffer(model, options=options, environment=_gpu_environment())
            self._inputs, self._outputs = self._model.create_input_buffers(0), self._model.create_output_buffers(0)
            found = self(probe)
        if not all(np.allclose(a, b, rtol=0.02, atol=0.05) for a, b in zip(found, expected, strict=True)):
            raise RuntimeError("its results differ from the CPU's")
        if only_if_faster and min(repeat(lambda: self(probe), number=1, repeat=2)) > min(
            repeat(lambda: reference(probe), number=1, repeat=2)
        ):
            raise RuntimeError("it is slower than the CPU")

    def __call__(self, image: Image) -> list[NDArray[np.float32]]:
        with self._in_use:
            self._inputs[0].write(image * np.float32(1 / 255))
            self._model.run_by_index(0, self._inputs, self._outputs)
            return [buffer.read(size, np.float32) for buffer, size in zip(self._outputs, self._sizes, strict=True)]


@cache
def _gpu_environment() -> object:
    from ai_edge_litert.environment import Environment

    environment = Environment.create()
    # It prints when it is destroyed, even at exit, so it never is.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(environment))
    return environment


def load_network(model: bytes, device: Device) -> Network:
    """`auto` takes a GPU that works and is faster, or else the CPU."""
    if device == "gpu" or (device == "auto" and _may_have_gpu()):
        try:
            return GpuNetwork(model, only_if_faster=device == "auto")
        except RuntimeError as error:
            if device == "gpu":
                raise HandspanError("gpu: LiteRT found none that runs the hand networks; use the CPU") from error
    return CpuNetwork(model)


def _may_have_gpu() -> bool:
    """Asking LiteRT is slow, and on Linux without a device it may answer with a software renderer."""
    return sys.platform != "linux" or any(Path("/dev").glob("dri/renderD*")) or Path("/dev/nvidiactl").exists()
