import numpy as np
import puppet
import pytest

import handspan
from handspan.tracking.active_hand import ActiveHand, active_hands

SIZE = (640, 480)


def hand(id, side, x, y, lean=0.0):
    points = puppet.pose(np.zeros(5), x, y, lean, 60).astype(np.float32)
    return handspan.Hand(points[:, :2], points[:, 2], id, side)


def recording():
    """The left hand hangs throughout. The right waves for a second, is lost, and comes back under a new id."""
    for index in range(120):
        frame = handspan.Frame(None, SIZE, index / 30, index)
        frame.hands = [hand(0, "left", 500, 350, np.pi)]
        if 30 <= index < 60 or 66 <= index < 80:
            frame.hands.append(hand(1 + (index > 60), "right", 200 + 40 * np.sin(index / 3), 250))
        yield frame


def test_a_whole_recording_never_gives_the_idle_hand():
    chosen = active_hands(recording())
    assert list(chosen) == [*range(30, 60), *range(66, 80)]
    assert {each.side for each in chosen.values()} == {"right"}


def test_a_raised_hand_takes_over_at_once_and_a_short_loss_does_not_undo_it():
    active = ActiveHand()
    chosen = [active.update(frame.hands, frame.time, SIZE) for frame in recording()]
    assert [chosen[index] and chosen[index].side for index in (29, 31, 63, 70, 119)] == [
        *("left", "right", None, "right", "left")
    ]


@pytest.mark.parametrize("name", ["milk", "sorry"])
def test_one_hand_is_the_one_that_signs(data, name):
    frames = list(handspan.track(data / f"video/signs/{name}.mkv", hands=1))[22:33]
    assert all(len(frame.hands) == 1 and frame.hands[0].pixels[:, 1].mean() < 300 for frame in frames)
