"""The benchmarks' protocols, as pure functions."""

from handspan.scoring.depth import score_depth
from handspan.scoring.durations import dataset_statistics
from handspan.scoring.freihand import score_freihand
from handspan.scoring.gestures import levenshtein_accuracy, score_gestures
from handspan.scoring.score import Score, compare

__all__ = [
    "Score",
    "compare",
    "dataset_statistics",
    "levenshtein_accuracy",
    "score_depth",
    "score_freihand",
    "score_gestures",
]
