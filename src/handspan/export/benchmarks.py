"""Predictions and scores in the benchmarks' own formats."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from handspan.core.errors import HandspanError, blaming
from handspan.core.files import replacing
from handspan.core.pose import Pose
from handspan.core.skeletons import FREIHAND
from handspan.core.vocabulary import Segment
from handspan.datasets.annotations import FRAME_RATE, Classes
from handspan.datasets.depth import DepthSet
from handspan.datasets.joint_text import joint_line
from handspan.scoring.freihand import THRESHOLDS, FreihandScore


def _write(path: Path, lines: Iterable[str]) -> None:
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_segments(path: Path, videos: Mapping[str, Sequence[Segment]], classes: Classes) -> None:
    """`path class start end`, with frames counted from 1 and both ends included."""

    def line(name: str, segment: Segment) -> str:
        first = round(segment.start * FRAME_RATE) + 1
        return (
            f"{name} {classes.names.index(segment.gesture) + 1} {first} {max(first, round(segment.end * FRAME_RATE))}"
        )

    _write(path, (line(name, segment) for name, segments in videos.items() for segment in segments))


def write_depth(path: Path, answers: Iterable[Sequence[Pose]], benchmark: DepthSet) -> None:
    """A line of (u, v, depth in mm) for each frame's hands, most confident first."""

    def line(hands: Sequence[Pose]) -> str:
        joints = np.reshape(
            [hand.convert(benchmark.skeleton).joints for hand in hands], (len(hands), len(benchmark.skeleton.joints), 3)
        )
        if not np.isfinite(joints).all():
            raise HandspanError(f"{path}: a hand lacks some of {benchmark.skeleton.name}'s joints")
        return joint_line(np.concatenate([benchmark.camera.project(joints), 1000 * joints[..., 2:]], axis=-1))

    _write(path, map(line, answers))


def write_freihand(path: Path, answers: Sequence[Sequence[Pose]]) -> None:
    """`pred.json`, from each image's first hand."""
    if empty := [index for index, hands in enumerate(answers) if not hands]:
        raise HandspanError(f"{path}: FreiHAND needs an answer for every image, and image {empty[0]} has none")
    hands = [found[0].convert(FREIHAND) for found in answers]
    columns = (
        [hand.joints for hand in hands],
        [np.empty(0) if hand.vertices is None else hand.vertices for hand in hands],
    )
    with blaming(path, "cannot hold a hand with missing joints", ValueError):
        lists = [
            ",".join(json.dumps(points.round(7).tolist(), allow_nan=False) for points in column) for column in columns
        ]
    _write(path, [f"[[{lists[0]}],[{lists[1]}]]"])


def freihand_score_files(path: Path) -> tuple[Path, Path]:
    """Where `write_freihand_scores` writes, given a folder or the first file's own name."""
    scores = path if path.suffix.lower() == ".txt" else path / "scores.txt"
    return scores, scores.with_name("pck_data.json")


def write_freihand_scores(path: Path, score: FreihandScore) -> None:
    """`scores.txt` and `pck_data.json`, with the official script's stand-ins for what is undefined."""
    scores, curves = freihand_score_files(path)
    with blaming(scores.parent, "cannot be made"):
        scores.parent.mkdir(parents=True, exist_ok=True)
    stand_ins = {name: -100 if name.endswith("mean3d") else -1 for name in score.statistics}
    _write(
        scores, (f"{name}: {stand_ins[name] if value is None else value:f}" for name, value in score.figures.items())
    )
    centimetres, undefined = (100 * THRESHOLDS).tolist(), [[0.0, 100.0], [-1.0, -1.0]]
    _write(
        curves,
        [json.dumps({k: undefined if pck is None else [centimetres, pck.tolist()] for k, pck in score.curves.items()})],
    )
