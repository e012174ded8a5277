import numpy as np
import pytest

from handspan import HandspanError
from handspan.gestures.decoder import Decoder, prior_shift
from handspan.gestures.probabilities import IPN_HEADS


def believing(pointing=0.0, under_way=0.0, finished=0.0):
    probabilities = np.zeros(IPN_HEADS.size, np.float32)
    probabilities[IPN_HEADS.holding] = 1 - pointing, pointing, 0
    probabilities[[IPN_HEADS.under_way.start, IPN_HEADS.finished.start, IPN_HEADS.age.stop - 1]] = (
        under_way,
        finished,
        1,
    )
    probabilities[IPN_HEADS.acting.start] = 1 - under_way - finished
    return probabilities


def fired(probabilities, sensitivity=0.5):
    decoder, times = Decoder(IPN_HEADS, prior_shift(sensitivity)), np.arange(60) / 15
    return [
        time for time in times for decision in decoder.decide(probabilities, time, True) if decision.phase == "begin"
    ]


@pytest.mark.parametrize(("probability", "times"), [(0.99, [0.15]), (0.75, [1.1]), (0.55, [])])
def test_likely_pointing_fires_later_than_clear_pointing(probability, times):
    assert fired(believing(pointing=probability)) == pytest.approx(times, abs=0.1)


def test_a_finished_action_needs_less_probability_than_one_under_way():
    assert [len(fired(believing(**{state: 0.7}))) for state in ("under_way", "finished")] == [0, 1]


@pytest.mark.parametrize(("state", "probability"), [("pointing", 0.7), ("under_way", 0.95), ("finished", 0.7)])
def test_sensitivity_decides_doubtful_gestures(state, probability):
    doubtful, unlikely = (
        believing(**{state: probability}),
        believing(**{state: probability / 2 + 0.05 * (state == "under_way")}),
    )
    assert [len(fired(doubtful, sensitivity)) for sensitivity in (0, 0.5)] == [0, 1]
    assert len(fired(unlikely, 1)) == 1


@pytest.mark.parametrize("sensitivity", [-0.1, 1.5, float("nan")])
def test_a_sensitivity_out_of_range_is_refused(sensitivity):
    with pytest.raises(HandspanError, match="sensitivity"):
        prior_shift(sensitivity)
