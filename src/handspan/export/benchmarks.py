"""Predictions and scores in the benchmarks' own formats."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from handspan.core.camera import Camera
from handspan.core.files import made, replacing
from handspan.core.pose import Pose
from handspan.core.vocabulary import Segment
from handspan.datasets.annotations import FRAME_RATE, Classes
from handspan.datasets.joint_text import joint_line
from handspan.scoring.freihand import THRESHOLDS, FreihandScore


def _write(path: Path, lines: Iterable[str]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_segments(path: Path, videos: Mapping[str, Sequence[Segment]], classes: Classes) -> None:
    """`path class start end`, with frames counted from 1 and both ends included.

    A user's own classes have no numbers, so they are written by name, with commas between the columns.
    """
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        for name, segment in ((name, segment) for name, segments in videos.items() for segment in segments):
            first = round(segment.start * FRAME_RATE) + 1
            last = max(first, round(segment.end * FRAME_RATE))
            if classes.numbered:
                file.write(f"{name} {classes.names.index(segment.gesture) + 1} {first} {last}\n")
            else:
                csv.writer(file).writerow([name, segment.gesture, first, last])


def write_depth(
    path: Path, predictions: Iterable[Sequence[Pose]], cameras: Iterable[Camera], names: Sequence[str] = ()
) -> None:
    """A line of (u, v, depth in mm) for each frame's hands, most confident first, after its name if there are any."""

    def line(hands: Sequence[Pose], camera: Camera) -> str:
        return joint_line(np.array([np.column_stack([camera.project(h.joints), 1000 * h.joints[:, 2]]) for h in hands]))

    lines = map(line, predictions, cameras)
    _write(path, map("{} {}".format, names, lines) if names else lines)


def write_freihand(path: Path, predictions: Sequence[Sequence[Pose]]) -> None:
    """`pred.json`, from each image's first hand."""
    joints = [hands[0].joints for hands in predictions]
    meshes = [np.empty(0) if hands[0].vertices is None else hands[0].vertices for hands in predictions]
    lists = [
        ",".join(json.dumps(points.astype(float).round(digits).tolist(), separators=(",", ":")) for points in column)
        for column, digits in ((joints, 7), (meshes, 5))
    ]
    _write(path, [f"[[{lists[0]}],[{lists[1]}]]"])


def freihand_score_files(path: Path) -> tuple[Path, Path]:
    """Where `write_freihand_scores` writes, given a folder or the first file's own name."""
    scores = path if path.suffix.lower() == ".txt" else path / "scores.txt"
    return scores, scores.with_name("pck_data.json")


def write_freihand_scores(path: Path, score: FreihandScore) -> None:
    """`scores.txt` and `pck_data.json`, with the official script's stand-ins for what is undefined."""
    scores, curves = freihand_score_files(path)
    made(scores.parent)
    stand_ins = {name: -100 if name.endswith("mean3d") else -1 for name in score.statistics}
    _write(
        scores, (f"{name}: {stand_ins[name] if value is None else value:f}" for name, value in score.figures.items())
    )
    centimetres, undefined = (100 * THRESHOLDS).tolist(), [[0.0, 100.0], [-1.0, -1.0]]
    _write(
        curves,
        [json.dumps({k: undefined if pck is None else [centimetres, pck.tolist()] for k, pck in score.curves.items()})],
    )
