"""The IPN Hand paper's system on rendered data: the real landmark sequences, played by our hand model.

python benchmarks/rendered_ipn.py WORK [STEPS]    wants a GPU; goes on from whatever WORK holds
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from depth import played

from handspan.core.camera import Camera
from handspan.core.parallel import cores, forked_map
from handspan.core.vocabulary import NO_GESTURE
from handspan.datasets.annotations import FRAME_RATE, IPN_CLASSES
from handspan.datasets.detections import read_detections
from handspan.datasets.ipn import Recording, read_recordings
from handspan.model.hand_model import default_model
from handspan.scoring.gestures import score_gestures
from handspan.synth.colour import Look, draw_hand, random_background
from handspan.training.embedding.training_set import looks_left

SIZE, SIDE = (112, 84), 84
TRAININGS = {
    "detector": ("gestures", "--method", "reslight10", "--batch", 64),
    "resnet50": ("gestures", "--method", "resnet50"),
    "reslight10-flow": ("gestures", "--method", "reslight10", "--classifier", "--extra", "dis"),
    "hardnet": ("masks",),
    "spynet": ("flow",),
}


def render(video: Recording, folder: Path, seed: int) -> None:
    """As IPN Hand's `frames/`, with a look and a background of its own."""
    if (target := folder / "frames" / video.name).exists():
        return
    cv2.setNumThreads(1)
    (work := folder / "partial" / video.name).mkdir(parents=True, exist_ok=True)
    random, model = np.random.default_rng(seed), default_model()
    poses = video.poses[
        np.linspace(0, len(video.poses) - 1, round(video.segments[-1].end * FRAME_RATE)).round().astype(int)
    ]
    seen = np.isfinite(poses[:, 0, 0])
    postures = played(poses[seen], looks_left(poses))
    look, background, rows = Look.at_random(random), random_background(random, SIZE), np.cumsum(seen) - 1
    for index in range(len(poses)):
        image = background.copy()
        if seen[index]:
            draw_hand(image, model, postures[rows[index]], Camera.usual(SIZE), look, shadows=False)
        cv2.imwrite(str(work / f"{video.name}_{index + 1:06}.jpg"), image[..., ::-1])
    target.parent.mkdir(exist_ok=True)
    work.rename(target)


def handspan(output: Path, *arguments: object) -> None:
    if not output.exists():
        subprocess.run([sys.executable, "-m", "handspan", *map(str, arguments), "-o", output], check=True)


def gesture_figures(work: Path, name: str, truth: dict, *options: object) -> None:
    handspan(work / name, "predict", "ipn", work, "--fold", "validation", "--method", "hierarchical", *options)
    figures = score_gestures(truth, read_detections(work / name, IPN_CLASSES, FRAME_RATE)).figures
    wanted = "levenshtein" if name.endswith(".jsonl") else "detection" if "--detector" in options else "isolated"
    print(f"{name}: {wanted} accuracy {figures[f'{wanted}_accuracy']:.1f}", flush=True)


def pixel_figures(work: Path) -> None:
    import torch

    from handspan.baselines.video import pixel_trainer as pixels
    from handspan.baselines.video.extra_channel import ExtraChannel
    from handspan.training.loop import best_device

    unseen = torch.from_numpy(pixels.rendered(300, 10**6, 1)).to(best_device())
    hardnet, spynet = (
        ExtraChannel.chosen(str(work / f"{name}.pt")).network().to(best_device()) for name in ("hardnet", "spynet")
    )
    torch.manual_seed(0)
    with torch.no_grad():
        (inputs, masks), (first, second, flow) = pixels.mask_examples(unseen), pixels.flow_examples(unseen)
        found, error = hardnet(inputs).argmax(dim=1), (spynet(first, second) - flow).norm(dim=1).mean()
    print(
        f"hardnet: IoU {(found & masks).sum() / (found | masks).sum():.2f}; all hand gives {masks.float().mean():.2f}"
    )
    print(f"spynet: {error:.2f} px; no flow gives {flow.norm(dim=1).mean():.2f}", flush=True)


def main(work: Path, steps: int) -> None:
    data = Path(os.environ["HANDSPAN_DATA"]) / "ipn"
    shutil.copytree(data / "annotations", work / "annotations", dirs_exist_ok=True)
    shutil.copyfile(data / "videos.csv", work / "videos.csv")
    videos = read_recordings(data)
    forked_map(lambda index: render(videos[index], work, index), range(len(videos)), cores())
    truth = {video.name: video.segments for video in read_recordings(data, "validation")}
    labels = [segment.gesture for segments in truth.values() for segment in segments]
    resting, commonest = labels.count(NO_GESTURE), max(map(labels.count, IPN_CLASSES.gestures))
    print(f"commonest: detection {1 - resting / len(labels):.1%}, isolated {commonest / (len(labels) - resting):.1%}")

    def train(name: str) -> None:
        command, *options = TRAININGS[name]
        options += [work, "--fold", "fit", "--side", SIDE] * (command == "gestures")
        handspan(work / f"{name}.pt", "train", command, *options, "--steps", steps)

    both = ("--model", work / "resnet50.pt", "--detector", work / "detector.pt")
    runs = {
        "detector.txt": ("--isolated", *both),
        **{f"{name}.txt": ("--isolated", "--model", work / f"{name}.pt") for name in ("resnet50", "reslight10-flow")},
        "official.jsonl": (*both, "--no-repeats"),
        "repeats.jsonl": both,
    }
    with ThreadPoolExecutor(max(1, cores() // 3)) as pool:
        list(pool.map(train, TRAININGS))
        figures = pool.map(lambda name: gesture_figures(work, name, truth, *runs[name]), runs)
        pixel_figures(work)
        list(figures)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int((sys.argv[2:] or [2000])[0]))
