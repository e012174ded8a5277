"""Teaching gestures that the embedding has never seen, and finding them in other people's continuous videos.

python benchmarks/teaching.py FOLDER [ROWS [STEPS]]    trains the embeddings that FOLDER lacks, on the fit fold
"""

import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

import handspan
from handspan.datasets.annotations import FRAME_RATE
from handspan.datasets.ipn import FRAME_SIZE, Recording, read_recordings
from handspan.gestures.embedding import Embedding, load_embedding
from handspan.gestures.taught import Taught
from handspan.gestures.teaching import example_of, with_examples
from handspan.media.landmarks import pose_frames
from handspan.scoring.gestures import match
from handspan.training.gestures.validation import detections

# Between them, these withhold every action.
WITHHELD = [
    ("throw_up", "zoom_in", "click_two_fingers"),
    ("throw_left", "zoom_out", "open_twice"),
    ("throw_down", "click_one_finger", "double_click_two_fingers"),
    ("throw_right", "double_click_one_finger", "open_twice"),
]
EXAMPLES, DRAWS = 5, 3


def taught_by(
    teachers: list[Recording], names: tuple[str, ...], embedding: Embedding, seed: int, margin: float = 0
) -> Taught:
    """Each gesture from one labelled segment of each of five people, cut with `margin` seconds around it."""
    random, taught = np.random.default_rng(seed), Taught.of([], embedding)
    for name in names:
        by_subject = defaultdict(list)
        for video in teachers:
            for segment in (segment for segment in video.segments if segment.gesture == name and not video.drifts):
                rows = slice(
                    max(0, round((segment.start - margin) * FRAME_RATE)), round((segment.end + margin) * FRAME_RATE)
                )
                if np.isfinite(video.poses[rows, 0, 0]).mean() > 0.7 and segment.end - segment.start > 0.6:
                    by_subject[video.subject].append(video.poses[rows])
        chosen = [by_subject[subject] for subject in random.permutation(sorted(by_subject))[:EXAMPLES]]
        streams = [pose_frames(own[random.integers(len(own))], FRAME_RATE, FRAME_SIZE) for own in chosen]
        taught = with_examples(taught, name, [example_of(stream, False, name) for stream in streams], None)[0]
    return taught


def tally(taught: Taught, videos: list[Recording]) -> dict[str, np.ndarray]:
    """Each gesture's right events, instances and wrong events."""
    counts = {name: np.zeros(3) for name in taught.names}
    for video in videos:
        recognizer, segments = handspan.Recognizer(taught=taught, only_taught=True), video.aligned_segments()
        found = detections(recognizer, video)
        for detection, segment in zip(found, match(segments, found), strict=True):
            counts[detection.gesture][0 if segment else 2] += 1
        for name in counts:
            counts[name][1] += sum(segment.gesture == name for segment in segments)
    return counts


def main(folder: Path, rows: int = len(WITHHELD), steps: int = 8000) -> None:
    data = Path(os.environ["HANDSPAN_DATA"]) / "ipn"
    teachers, others = read_recordings(data, "fit"), read_recordings(data, "validation")
    minutes, seconds, totals = DRAWS * sum(len(video.poses) for video in others) / FRAME_RATE / 60, [], []
    for number, names in enumerate(WITHHELD[:rows]):
        if not (path := folder / f"embedding-{number}.npz").exists():
            command = ["handspan", "train", "embedding", data, "--fold", "fit", "--steps", str(steps), "-o", path]
            subprocess.run([sys.executable, "-m", *command, *(f"--without={name}" for name in names)], check=True)
        counts = np.zeros((len(names), 3))
        for seed in range(DRAWS):
            start = time.perf_counter()
            taught = taught_by(teachers, names, load_embedding(path), seed)
            seconds.append((time.perf_counter() - start) / len(names))
            counts += list(tally(taught, others).values())
        each = ", ".join(f"{name} {right / made:.0%}" for name, (right, made, _) in zip(names, counts, strict=True))
        totals.append((counts[:, 0].sum() / counts[:, 1].sum(), counts[:, 2].sum() / minutes))
        print(f"recall {totals[-1][0]:.1%}, {totals[-1][1]:.2f} wrong a minute ({each})", flush=True)
    recall, wrong = np.mean(totals, axis=0)
    print(f"mean: recall {recall:.1%}, {wrong:.2f} wrong a minute; {np.median(seconds):.1f} s to teach one")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
