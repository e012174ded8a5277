import numpy as np
import pytest

from handspan.gestures.beliefs import AGE_HEAD, BELIEF_SIZE, FINISHED, POINTING_HEAD, UNDER_WAY
from handspan.gestures.decoder import Decoder


def believing(pointing=0.0, under_way=0.0, finished=0.0):
    beliefs = np.zeros(BELIEF_SIZE, np.float32)
    beliefs[POINTING_HEAD] = 1 - pointing, pointing, 0
    beliefs[[UNDER_WAY.start, FINISHED.start, AGE_HEAD.stop - 1]] = under_way, finished, 1
    return beliefs


def fired(beliefs, seconds=4):
    decoder, times = Decoder(), np.arange(15 * seconds) / 15
    return [time for time in times for decision in decoder.decide(beliefs, time, True) if decision.phase == "begin"]


@pytest.mark.parametrize(("belief", "times"), [(0.99, [0.4]), (0.75, [1.0]), (0.55, [])])
def test_likely_pointing_fires_later_than_clear_pointing(belief, times):
    assert fired(believing(pointing=belief)) == pytest.approx(times, abs=0.1)


def test_a_finished_action_needs_less_belief_than_one_under_way():
    assert [len(fired(believing(**{state: 0.7}))) for state in ("under_way", "finished")] == [0, 1]
