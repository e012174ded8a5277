import numpy as np

from handspan.baselines.video.activation import Activation

A, B, UNSURE = [0.9, 0.1, 0], [0.1, 0.9, 0], [0.45, 0.4, 0.15]
OFF = [(0.0, A)] * 20


def fired(script, **options):
    """The step and class of each begin, and the steps at which the classifier ran."""
    activation, found, ran = Activation("abc", **options), [], []
    for step, (gesture, classes) in enumerate(script):
        decisions = activation.step(gesture, lambda s=step, c=classes: ran.append(s) or np.array(c), step)
        found += [(step, decision.gesture) for decision in decisions if decision.phase == "begin"]
    assert activation.open is None
    return found, ran


def test_a_clear_class_fires_early_and_once_at_the_step_that_the_formula_gives():
    t = np.arange(1, 61)
    margins = np.cumsum(0.8 * np.minimum(t, 16) / 16 / (1 + np.exp(-0.2 * (t - 9)))) / t
    # The average of four turns at the third positive.
    assert fired(OFF + [(1.0, A)] * 60 + OFF) == ([(22 + int((margins > 0.15).argmax()), "a")], list(range(22, 81)))


def test_a_close_call_waits_for_the_second_negative():
    assert fired(OFF + [(1.0, UNSURE)] * 40 + OFF)[0] == [(62, "a")]


def test_a_blip_never_wakes_the_classifier_and_a_short_stretch_fires_nothing():
    assert fired(OFF + [(1.0, A)] * 2 + OFF) == ([], [])
    assert fired(OFF + [(1.0, A)] * 9 + OFF)[0] == []


def test_one_negative_does_not_switch_it_off():
    assert len(fired(OFF + [(0.9, A)] * 40 + [(0.0, A)] * 2 + [(1.0, A)] * 40 + OFF[:1] * 9, repeats=False)[0]) == 1
    assert len(fired(OFF + [(0.6, A)] * 40 + [(0.15, A), (0.9, A)] + [(0.9, A)] * 40 + OFF)[0]) == 1


def test_gestures_without_a_pause_both_fire():
    assert [name for _, name in fired(OFF + [(1.0, A)] * 40 + [(1.0, B)] * 60 + OFF)[0]] == ["a", "b"]


def test_only_the_official_rule_swallows_a_repeat():
    twice = (OFF + [(1.0, A)] * 40) * 2 + OFF
    assert [len(fired(twice, repeats=repeats)[0]) for repeats in (True, False)] == [2, 1]
