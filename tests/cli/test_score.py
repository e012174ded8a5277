import json

import puppet
import pytest
from support import assert_refused, run, save_landmarks


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv"])
def test_from_landmarks_to_a_score(tmp_path, suffix):
    events, truth = tmp_path / f"events{suffix}", tmp_path / "truth.txt"
    run("gestures", save_landmarks(tmp_path / "v.npz", puppet.perform(puppet.SAMPLE)), "-o", events)
    truth.write_text("v 2 1 84\nv 10 85 151\nv 3 152 235\nv 8 236 293\nunseen 4 1 30\n")
    result = run("score", "ipn", truth, events, "--json")
    figures = json.loads(result.stdout)
    assert (figures["levenshtein_accuracy"], figures["event_precision"]) == (80, 100)
    assert "unseen" in result.stderr


def test_predictions_for_other_videos_are_refused(tmp_path):
    (tmp_path / "truth.txt").write_text("v 2 1 84\n")
    (tmp_path / "found.txt").write_text("w 2 1 84\n")
    assert_refused(run("score", "ipn", tmp_path / "truth.txt", tmp_path / "found.txt"), "names no video")
