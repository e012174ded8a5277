"""FreiHAND's baselines beside handspan: aligned joint error on unseen rendered hands and on ge-realworld.

python benchmarks/photo_methods.py [MODEL...]    files from `handspan train photos`
"""

import os
import sys
import time
from pathlib import Path

import numpy as np

from handspan.cli.methods import photo_pose_method
from handspan.core.arrays import lengths
from handspan.core.geometry import procrustes
from handspan.datasets import freihand
from handspan.model.hand_model import default_model
from handspan.synth.colour import random_portrait
from handspan.tracking.image_detector import Detector


def main(models: list[Path]) -> None:
    model, random, detector = default_model(), np.random.default_rng(10**6), Detector(hands=1)
    real = freihand.samples(Path(os.environ["HANDSPAN_DATA"]) / "rgb/ge-realworld")[::2]
    drawn = [random_portrait(random) for _ in range(150)]
    sets = {
        "rendered": [(image, camera, model.joints(posture), "right") for image, camera, posture in drawn],
        "ge-realworld": [(sample.color(), sample.camera, sample.hands[0].joints, "left") for sample in real],
    }
    posers = {name: photo_pose_method(name, None, None) for name in ("network", "mean-shape", "fit")}
    posers |= {path.stem: photo_pose_method("parameter-cnn", path, None) for path in models}
    cells = {name: [] for name in posers}
    for title, rows in sets.items():
        found = [(row, hands[0]) for row in rows if (hands := detector.detect(row[0], camera=row[1], side=row[3]))]
        truth = np.array([row[2] for row, _ in found])
        centred = truth - truth.mean(axis=1, keepdims=True)
        trivial = 1000 * lengths(centred - centred.mean(axis=0)).mean()
        print(f"{title}: a hand in {len(found)} of {len(rows)}; a mean pose at the true centre, {trivial:.1f} mm")
        for name, poser in posers.items():
            began = time.perf_counter()
            joints = np.array(
                [model.joints(poser(model, *row[:2], hand)) if poser else hand.joints for row, hand in found]
            )
            aligned = procrustes(joints, truth)(joints) - truth
            apart = joints - joints.mean(axis=1, keepdims=True) - centred
            cells[name].append(f"{1000 * lengths(aligned).mean():.1f}, {1000 * lengths(apart).mean():.1f}")
            cells[name] += [f"{1000 * (time.perf_counter() - began) / len(found):.0f}"] * (title != "rendered")
    print("| method |", " | ".join(f"{title}: aligned, centred" for title in sets), "| ms after detection |")
    for name, row in cells.items():
        print(f"| `{name}` |", " | ".join(row), "|")


if __name__ == "__main__":
    main(list(map(Path, sys.argv[1:])))
