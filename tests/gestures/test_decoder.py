import numpy as np
import pytest

from handspan.gestures.decoder import Decoder
from handspan.gestures.probabilities import AGE_HEAD, FINISHED, POINTING_HEAD, PROBABILITY_COUNT, UNDER_WAY


def believing(pointing=0.0, under_way=0.0, finished=0.0):
    probabilities = np.zeros(PROBABILITY_COUNT, np.float32)
    probabilities[POINTING_HEAD] = 1 - pointing, pointing, 0
    probabilities[[UNDER_WAY.start, FINISHED.start, AGE_HEAD.stop - 1]] = under_way, finished, 1
    return probabilities


def fired(probabilities, seconds=4):
    decoder, times = Decoder(), np.arange(15 * seconds) / 15
    return [
        time for time in times for decision in decoder.decide(probabilities, time, True) if decision.phase == "begin"
    ]


@pytest.mark.parametrize(("probability", "times"), [(0.99, [0.4]), (0.75, [1.0]), (0.55, [])])
def test_likely_pointing_fires_later_than_clear_pointing(probability, times):
    assert fired(believing(pointing=probability)) == pytest.approx(times, abs=0.1)


def test_a_finished_action_needs_less_probability_than_one_under_way():
    assert [len(fired(believing(**{state: 0.7}))) for state in ("under_way", "finished")] == [0, 1]
