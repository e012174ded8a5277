"""The size and time columns of the IPN Hand paper's Tables IV, V, VIII and IX.

python benchmarks/ipn_costs.py
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

import handspan
from handspan.baselines import build
from handspan.core.parallel import cores
from handspan.gestures.model import SHIPPED, GestureModel
from handspan.inference.network_files import LANDMARK, LITE_LANDMARK, PALM
from handspan.synth.performance import VIDEO
from handspan.training.loop import best_device

CHANNELS = {"RGB": 3, "RGB-Flow": 4, "RGB-Seg": 4}


def milliseconds(work: Callable[[], object], rounds: int = 3) -> float:
    times = []
    for _ in range(1 + rounds):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * float(np.median(times[1:]))


@torch.no_grad()
def cost(name: str, classes: int, *shape: int) -> np.ndarray:
    """Millions of parameters, their megabytes, and the milliseconds of one pass."""
    network = build(name, classes, shape[0]).eval().to(best_device())
    inputs = [torch.randn(1, *shape, device=best_device())] * (2 if name == "spynet" else 1)
    count = sum(parameter.numel() for parameter in network.parameters())
    return np.array([count / 1e6, 4 * count / 2**20, milliseconds(lambda: network(*inputs).sum().item())])


def row(table: str, name: str, figures: np.ndarray) -> None:
    print(f"| {table} | {name} | {figures[0]:.3f} | {figures[1]:.1f} | {figures[2]:.1f} |", flush=True)


def recognise(frames: list[handspan.Frame]) -> None:
    recognizer = handspan.Recognizer()
    for frame in frames:
        recognizer.update_frame(frame)


def main() -> None:
    torch.set_num_threads(cores())
    print(f"On {best_device()}, with {cores()} cores.\n\n| table | model | parameters, M | MB | ms |\n|{' --- |' * 5}")
    classifiers = {(name, n): cost(name, 13, n, 32, 112, 112) for name in ("resnext101", "resnet50") for n in (3, 4)}
    row("IV", "c3d, RGB", cost("c3d", 13, 3, 32, 112, 112))
    for (name, channels), figures in classifiers.items():
        row("IV", f"{name}, {'RGB' if channels == 3 else 'RGB-Flow or RGB-Seg'}", figures)
    extras = {
        "RGB": np.zeros(3),
        "RGB-Flow": cost("spynet", 2, 3, 240, 360),
        "RGB-Seg": cost("hardnet", 2, 3, 240, 360),
    }
    row("V", "hardnet", extras["RGB-Seg"])
    row("V", "spynet", extras["RGB-Flow"])
    detectors = {channels: cost("reslight10", 2, channels, 8, 112, 112) for channels in (3, 4)}
    row("VIII", "reslight10, RGB", detectors[3])
    row("VIII", "reslight10, RGB-Flow or RGB-Seg", detectors[4])
    for name in ("resnext101", "resnet50"):
        for modality, channels in CHANNELS.items():
            row(
                "IX",
                f"reslight10 and {name}, {modality}",
                extras[modality] + detectors[channels] + classifiers[name, channels],
            )
    frames, parameters = list(handspan.frames(VIDEO)), sum(layer.size for layer in GestureModel.load().layers.values())
    stored = sum(path.stat().st_size for path in (SHIPPED, PALM, LANDMARK, LITE_LANDMARK))
    a_frame = milliseconds(partial(recognise, frames)) / len(frames)
    row(
        "", "handspan; its parameters are the recogniser's alone", np.array([parameters / 1e6, stored / 2**20, a_frame])
    )


if __name__ == "__main__":
    main()
