"""Scoring a file of gesture predictions, with warnings about what only the file shows."""

from dataclasses import replace
from pathlib import Path

from handspan.core.errors import error_prefix
from handspan.datasets.detections import read_predictions
from handspan.datasets.gesture_truth import GestureTruth
from handspan.scoring.gestures import GestureScore, score_gestures


def read_and_score(truth: GestureTruth, path: Path, fps: float, any_event: bool) -> GestureScore:
    """With `any_event`, an event of a class that the truth lacks is a wrong event, and not an error in the file."""
    warnings: list[str] = []
    found = read_predictions(path, truth.classes, fps, any_event, warnings.append)
    with error_prefix(path):
        score = score_gestures(truth.segments, found.detections, truth.untimed, truth.durations)
    if seen := found.trained_on & truth.segments.keys():
        warnings.append(
            f"the model was trained on {len(seen)} of the {len(truth.segments)} videos: this is not a test score"
        )
    called = {event.gesture for video in score.videos.values() for event in video.detections}
    if unknown := called - set(truth.classes.names):
        warnings.append(
            f"{len(unknown)} class(es), such as {min(unknown)!r}, are in no label; their events count as wrong"
        )
    return replace(score, warnings=[*warnings, *score.warnings])
